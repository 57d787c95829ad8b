mips_ops = files('ops.def')
library_sources += files('debug.c', 'legality.c', 'options.c', 'subtarget.c', 'survey.c', 'target.c', 'timing.c')

subdir('lower')
subdir('select')
subdir('vector')
subdir('machine')
