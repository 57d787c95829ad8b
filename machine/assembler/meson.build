library_sources += files('data.c', 'expression.c', 'files.c', 'frames.c', 'inline.c', 'macros.c', 'rehearsal.c',
                         'sections.c', 'symbols.c', 'syntax.c')
