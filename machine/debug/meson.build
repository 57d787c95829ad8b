library_sources += files('calls.c', 'describe.c', 'variables.c')
