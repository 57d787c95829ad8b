library_sources += files('allocate.c', 'assign.c', 'calls.c', 'check.c', 'choose.c', 'constraints.c', 'debug.c', 'early.c',
  'edges.c', 'intervals.c', 'snapshot.c', 'affinity.c', 'merge.c', 'moves.c',
  'plan.c', 'ranges.c', 'rewrite.c', 'scan.c', 'tuples.c', 'webs.c')
