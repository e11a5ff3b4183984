sources += files(
  'copy.c',
  'exclusion.c',
  'findings.c',
  'guard.c',
  'launch.c',
  'shadow.c',
)
