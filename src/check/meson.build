sources += files(
  'assign.c',
  'copy.c',
  'exclusion.c',
  'findings.c',
  'guard.c',
  'launch.c',
  'shadow.c',
)
