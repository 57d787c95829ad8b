executable('check-rules', 'amdgpu.c', 'check_rules.c', 'instance.c', 'interpret.c', 'loops.c', 'machines.c',
  'mips.c', 'programs.c', 'trial.c', rule_reader_sources,
  dependencies: core_dependency, build_by_default: false)
executable('evaluate_test', 'evaluate_test.c', build_by_default: false,
  dependencies: [core_dependency, dependency('cmocka'), meson.get_compiler('c').find_library('m')])
