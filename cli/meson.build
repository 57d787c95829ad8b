command_sources = files(
  'arguments.c',
  'bazel.c',
  'collisions.c',
  'command.c',
  'console.c',
  'depfile.c',
  'dry_run.c',
  'flag_file.c',
  'inputs.c',
  'jobserver.c',
  'manifest.c',
  'memory.c',
  'report.c',
  'signals.c',
  'start.c',
) + report_sources

# Loading shared libraries takes as long as compiling two thousand instructions.
is_static = get_option('static_command')
command_link_arguments = is_static ? ['-static'] : []
command_dependencies = [dependency('jansson', static: is_static)]
foreach library : library_dependencies
  is_replaced = is_static and library.type_name() == 'pkgconfig'
  command_dependencies += is_replaced ? dependency(library.name(), static: true) : library
endforeach

# The sanitizers replace malloc themselves. jemalloc is static in any case, because its shared form needs libstdc++.
command_arguments = []
if get_option('jemalloc') and get_option('b_sanitize') == 'none'
  command_dependencies += [compiler.find_library('jemalloc_pic', static: true), compiler.find_library('m')]
  command_arguments += '-DWITH_JEMALLOC'
endif
