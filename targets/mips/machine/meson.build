library_sources += files('instructions.c')
