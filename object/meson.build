library_sources += files(
  'assembly.c',
  'elf.c',
  'elf_layout.c',
  'fragment.c',
  'globals.c',
  'initializer.c',
  'object.c',
  'packed.c',
  'resolve.c',
  'section.c',
)
subdir('dwarf')
