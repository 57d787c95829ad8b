library_sources += files(
  'machine/instructions.c',
)
