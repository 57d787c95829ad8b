library_sources += files(
  'fragment.c',
  'section.c',
)
