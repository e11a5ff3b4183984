sources += files(
  'copy.c',
  'effects.c',
  'exclusion.c',
  'findings.c',
  'guard.c',
  'launch.c',
  'shadow.c',
)
kernels += files('effects_head.cl', 'effects_tail.cl')
