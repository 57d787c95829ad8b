library_sources += files(
  'append.c',
  'divergence.c',
  'linearize.c',
  'reducible.c',
  'wave_order.c',
)
