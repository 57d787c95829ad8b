library_sources += files('code.c', 'frame.c', 'layout.c')
subdir('allocate')
subdir('assembler')
subdir('unwind')
