# Each NAME_test.c is a cmocka program, built on demand: `ninja -C build tests/unit/NAME_test`.
cmocka = dependency('cmocka')
found = run_command(find, meson.current_source_dir(), '-maxdepth', '1', '-name', '*_test.c', '-printf', '%P\n',
  check: true)
foreach file : found.stdout().split()
  name = file.split('.')[0]
  executable(name, file, dependencies: [core_dependency, cmocka], build_by_default: false)
endforeach
