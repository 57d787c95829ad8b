library_sources += files(
  'descriptor.c',
  'finish.c',
  'function.c',
  'lds.c',
  'metadata.c',
)
