library_sources += files(
  'gather.c',
  'place.c',
  'select.c',
)
