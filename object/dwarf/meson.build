library_sources += files(
  'entities.c',
  'expression.c',
  'function.c',
  'lines.c',
  'lists.c',
  'locals.c',
  'module.c',
  'types.c',
  'unit.c',
  'writer.c',
)
