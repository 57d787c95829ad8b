library_sources += files(
  'bytes.c',
  'constant.c',
  'divide.c',
  'fold.c',
  'loads.c',
  'stores.c',
  'sweep.c',
  'vector.c',
)

fold_rules = files('constants.rules', 'arithmetic.rules', 'bits.rules', 'truth.rules', 'floats.rules', 'vectors.rules')
library_sources += custom_target(input: [fold_rules, generic_ops], output: 'fold.rules.inc', command: compile_rules)
library_sources += custom_target(input: ['sweep.rules', generic_ops], output: 'sweep.rules.inc', command: compile_rules)

subdir('loops')
