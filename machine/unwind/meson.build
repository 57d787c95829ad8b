library_sources += files('exception_table.c', 'frame_entry.c')
