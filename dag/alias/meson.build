library_sources += files('classify.c', 'query.c', 'tbaa.c')
