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

# The sanitizers watch only malloc. jemalloc is static in any case, because its shared form needs libstdc++.
command_arguments = []
if get_option('jemalloc') and get_option('b_sanitize') == 'none'
  # Its set-up takes a seventh of a small run, which needs no arena. Without its constructor, and with malloc left to
  # the C library, it sets itself up when it is first asked for memory.
  hiding = []
  foreach name : ['malloc', 'calloc', 'realloc', 'free', 'aligned_alloc', 'memalign', 'posix_memalign', 'valloc',
      'malloc_usable_size']
    hiding += '--localize-symbol=' + name
  endforeach
  archive = run_command(compiler.cmd_array(), '-print-file-name=libjemalloc_pic.a', check: true).stdout().strip()
  jemalloc = custom_target(input: archive, output: 'libjemalloc.a',
    command: [find_program('objcopy'), hiding, '--remove-section=.init_array', '@INPUT@', '@OUTPUT@'])
  command_dependencies += declare_dependency(link_with: jemalloc, dependencies: compiler.find_library('m'))
  command_arguments += '-DWITH_JEMALLOC'
endif
