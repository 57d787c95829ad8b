library_sources += files(
  'json.c',
  'profile.c',
)

# Only the command has the report tools.
page = custom_target(input: 'report/page.html', output: 'page.inc', capture: true,
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
report_sources = [page] + files(
  'report/analysis.c',
  'report/demangle.c',
  'report/diff.c',
  'report/export.c',
  'report/read.c',
  'report/tables.c',
)
