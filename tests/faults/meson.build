wrapped = []
foreach name : ['open64', 'fstat64', 'rename', 'linkat', 'mmap64', 'read', 'pread64', 'pwrite64', 'io_uring_queue_init',
  'io_uring_submit', 'pthread_create']
  wrapped += '-Wl,--wrap=' + name
endforeach
executable('sweep', 'sweep.c', dependencies: core_dependency, link_args: wrapped, build_by_default: false)
