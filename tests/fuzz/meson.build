is_fuzzer = get_option('fuzzer')
executable('fuzz', 'commands.c', 'fuzz.c', 'modules.c', 'profiles.c', 'stored.c', is_fuzzer ? 'mutate.c' : 'replay.c',
  objects: dagmill.extract_objects(command_sources),
  dependencies: [core_dependency, command_dependencies],
  link_args: ['-Wl,--wrap=command_path', is_fuzzer ? '-fsanitize=fuzzer' : []], build_by_default: false)
