library_sources += files(
  'assembly.c',
  'compress.c',
  'contents.c',
  'elf.c',
  'elf_layout.c',
  'fragment.c',
  'globals.c',
  'initializer.c',
  'join.c',
  'object.c',
  'packed.c',
  'resolve.c',
  'review.c',
  'section.c',
)
library_dependencies += [dependency('zlib'), dependency('libzstd')]
subdir('dwarf')
