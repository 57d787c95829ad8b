library_sources += files(
  'conditions.c',
  'constants.c',
  'memory.c',
  'scalar.c',
  'symbols.c',
)
library_sources += custom_target(input: ['scalar.rules', generic_ops, mips_ops], output: 'scalar.rules.inc',
  command: compile_rules)
