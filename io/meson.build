library_sources += files(
  'archive.c',
  'cache.c',
  'checksummed.c',
  'included.c',
  'input.c',
  'output.c',
  'publisher.c',
  'ring.c',
  'system.c',
  'temporary.c',
)
library_dependencies += dependency('liburing')
