library_sources += files(
  'descriptor.c',
  'directives.c',
  'figures.c',
  'finish.c',
  'function.c',
  'lds.c',
  'metadata.c',
  'module.c',
  'yaml.c',
)
