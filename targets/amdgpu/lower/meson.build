library_sources += files(
  'atomics.c',
  'buffers.c',
  'calls.c',
  'hooks.c',
  'intrinsics.c',
  'kernel_arguments.c',
  'lanes.c',
  'matrices.c',
  'printf.c',
  'words.c',
)
