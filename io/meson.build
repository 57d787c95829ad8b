library_sources += files(
  'archive.c',
  'assembly.c',
  'cache.c',
  'elf.c',
  'elf_layout.c',
  'fragment.c',
  'globals.c',
  'initializer.c',
  'input.c',
  'object.c',
  'output.c',
  'packed.c',
  'resolve.c',
  'ring.c',
  'sealed.c',
  'section.c',
  'stream.c',
  'system.c',
  'temporary.c',
)
subdir('dwarf')
library_dependencies += dependency('liburing')
