library_sources += files(
  'buffers.c',
  'calls.c',
  'hooks.c',
  'intrinsics.c',
  'lanes.c',
  'words.c',
)
