mips_ops = files('ops.def')

subdir('lower')
subdir('select')
subdir('vector')
subdir('machine')
