library_sources += files(
  'block.c',
  'build.c',
  'call.c',
  'draw.c',
  'evaluate.c',
  'evaluate_big.c',
  'evaluate_float.c',
  'evaluate_integer.c',
  'flat_copy.c',
  'flow.c',
  'known.c',
  'make.c',
  'memory.c',
  'print.c',
  'rebuild.c',
  'type.c',
  'uses.c',
  'verify.c',
)

subdir('alias')
subdir('lower')
