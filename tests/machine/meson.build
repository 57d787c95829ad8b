executable('allocation_test', 'allocation_test.c', 'toy_generate.c', 'toy_run.c',
  dependencies: [core_dependency, dependency('cmocka')], build_by_default: false)
