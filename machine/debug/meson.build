library_sources += files('addresses.c', 'calls.c', 'describe.c', 'variables.c')
