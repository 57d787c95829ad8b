library_sources += files('debug.c', 'entry.c', 'labels.c', 'layout.c', 'relax.c', 'shrink_wrap.c', 'tails.c')
