library_sources += files(
  'descriptor.c',
  'figures.c',
  'finish.c',
  'function.c',
  'lds.c',
  'metadata.c',
)
