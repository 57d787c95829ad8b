library_sources += files(
  'arena.c',
  'array.c',
  'buffer.c',
  'decimal.c',
  'details.c',
  'dominators.c',
  'page_pool.c',
  'failure.c',
  'map.c',
  'sort.c',
)
