library_sources += files(
  'calls.c',
  'combine.c',
  'constraints.c',
  'convention.c',
  'hooks.c',
  'state.c',
  'sums.c',
)
library_sources += custom_target(input: ['combine.rules', generic_ops, mips_ops], output: 'combine.rules.inc',
  command: compile_rules)
