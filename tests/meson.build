# Every subfolder with a meson.build is built. After adding one, run `meson setup --reconfigure build`.
find = find_program('find')
found = run_command(find, meson.current_source_dir(), '-mindepth', '2', '-name', 'meson.build', '-printf', '%P\n',
  check: true)
foreach file : found.stdout().split()
  subdir(file.replace('/meson.build', ''))
endforeach
