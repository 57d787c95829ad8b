wrapped = []
foreach name : ['open64', 'close', 'fstat64', 'rename', 'linkat', 'mkdir', 'opendir', 'readdir64', 'flock', 'mmap64',
  'read', 'pread64', 'write', 'pwrite64', 'io_uring_queue_init', 'io_uring_submit', '__io_uring_get_cqe',
  'pthread_create', 'malloc', 'mallocx', 'arena_allocate_slow', 'open_memstream']
  wrapped += '-Wl,--wrap=' + name
endforeach
executable('sweep', 'inject.c', 'sweep.c', dependencies: core_dependency, link_args: wrapped, build_by_default: false)
executable('failing-dagmill', 'failing_command.c', 'inject.c', c_args: command_arguments,
  objects: dagmill.extract_objects(command_sources, 'cli/main.c'), dependencies: [core_dependency, command_dependencies],
  link_args: [wrapped, '-Wl,--wrap=main'], build_by_default: false)
if clang_plugin != {}
  shared_module('broken-clang', name_prefix: '', build_by_default: false, kwargs: clang_plugin + {
    'sources': clang_plugin_sources + files('broken_pass.c'), 'dependencies': core_dependency,
    'link_args': clang_plugin['link_args'] + '-Wl,--wrap=lay_out_blocks'})
endif
