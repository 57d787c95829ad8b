library_sources += files('entry.c', 'frames.c', 'relax.c', 'tables.c', 'writer.c')
