command_sources = files(
  'arguments.c',
  'bazel.c',
  'command.c',
  'console.c',
  'depfile.c',
  'flag_file.c',
  'inputs.c',
  'jobserver.c',
  'manifest.c',
  'memory.c',
  'report.c',
  'signals.c',
) + report_sources

# The sanitizers replace malloc themselves. A static jemalloc spares each start the loading of libstdc++.
command_dependencies = [core_dependency, dependency('libcjson')]
command_arguments = []
if get_option('jemalloc') and get_option('b_sanitize') == 'none'
  command_dependencies += [compiler.find_library('jemalloc_pic', static: true), compiler.find_library('m')]
  command_arguments += '-DWITH_JEMALLOC'
endif
