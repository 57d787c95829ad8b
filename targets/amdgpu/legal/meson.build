library_sources += files(
  'combine.c',
  'convert.c',
  'divide.c',
  'floats.c',
  'intrinsics.c',
  'merge.c',
  'private.c',
  'table.c',
  'wide.c',
  'words.c',
)
library_sources += custom_target(input: ['combine.rules', generic_ops], output: 'combine.rules.inc',
  command: compile_rules)
