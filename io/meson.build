library_sources += files(
  'assembly.c',
  'elf.c',
  'fragment.c',
  'input.c',
  'object.c',
  'output.c',
  'packed.c',
  'resolve.c',
  'ring.c',
  'section.c',
  'stream.c',
  'temporary.c',
)
library_dependencies += dependency('liburing')
