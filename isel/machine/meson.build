library_sources += files('code.c', 'frame.c')
