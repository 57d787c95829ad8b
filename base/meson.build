library_sources += files(
  'arena.c',
  'array.c',
  'buffer.c',
  'decimal.c',
  'dominators.c',
  'donors.c',
  'failure.c',
  'map.c',
  'sort.c',
)
