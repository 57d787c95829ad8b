executable('damage', 'damage.c', dependencies: core_dependency,
  link_args: ['-Wl,--wrap=dag_verify', '-Wl,--wrap=check_allocation'], build_by_default: false)
