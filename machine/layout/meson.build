library_sources += files('debug.c', 'layout.c', 'shrink_wrap.c', 'tails.c')
