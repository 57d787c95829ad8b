library_sources += files(
  'atomics.c',
  'buffers.c',
  'calls.c',
  'hooks.c',
  'intrinsics.c',
  'lanes.c',
  'matrices.c',
  'words.c',
)
