library_sources += files('affine.c', 'exit.c', 'reduce.c')
