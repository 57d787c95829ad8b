library_sources += files('check.c', 'graph.c', 'groups.c', 'latency.c', 'regions.c', 'reloads.c', 'schedule.c',
  'sink.c')
