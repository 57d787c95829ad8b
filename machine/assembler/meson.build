library_sources += files('data.c', 'expression.c', 'inline.c', 'macros.c', 'sections.c', 'symbols.c', 'syntax.c')
