library_sources += files(
  'append.c',
  'clobbers.c',
  'divergence.c',
  'linearize.c',
  'reducible.c',
  'wave_order.c',
  'whole_wave.c',
)
