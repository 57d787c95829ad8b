library_sources += files(
  'block.c',
  'build.c',
  'call.c',
  'flow.c',
  'make.c',
  'print.c',
  'rebuild.c',
  'type.c',
  'uses.c',
  'verify.c',
)

subdir('lower')
