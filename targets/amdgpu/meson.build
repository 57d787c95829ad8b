library_sources += files(
  'machine/instructions.c',
)
subdir('legal')
