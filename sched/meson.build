library_sources += files(
  'deque.c',
  'pipeline.c',
  'pool.c',
  'processors.c',
  'stack.c',
)
# Only Concurrency Kit's inline atomics are used.
library_dependencies += [dependency('threads'), dependency('ck').partial_dependency(compile_args: true)]
