executable('damage', 'damage.c', dependencies: core_dependency,
  link_args: ['-Wl,--wrap=dag_verify', '-Wl,--wrap=check_allocation', '-Wl,--wrap=check_schedule'],
  build_by_default: false)
