library_sources += files(
  'alu.c',
  'conditions.c',
  'copies.c',
  'effects.c',
  'halves.c',
  'intrinsics.c',
  'memory.c',
  'operands.c',
  'reductions.c',
  'resources.c',
  'wide.c',
)
library_sources += custom_target(input: ['alu.rules', generic_ops, amdgpu_ops], output: 'alu.rules.inc',
  command: compile_rules)
