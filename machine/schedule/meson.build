library_sources += files('check.c', 'graph.c', 'latency.c', 'regions.c', 'reloads.c', 'schedule.c', 'sink.c')
