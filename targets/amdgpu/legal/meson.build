library_sources += files(
  'combine.c',
  'conversions.c',
  'convert.c',
  'divide.c',
  'floats.c',
  'halves.c',
  'intrinsics.c',
  'merge.c',
  'pairs.c',
  'private.c',
  'stack.c',
  'table.c',
  'wide.c',
  'words.c',
)
foreach name : ['combine', 'floats']
  library_sources += custom_target(input: [name + '.rules', generic_ops], output: name + '.rules.inc',
    command: compile_rules)
endforeach
