library_sources += files(
  'clauses.c',
  'counters.c',
  'delays.c',
  'dual_issue.c',
  'errata.c',
  'hazard_rules.c',
  'hazards.c',
  'sgpr_hazards.c',
  'waits.c',
  'walk.c',
)
