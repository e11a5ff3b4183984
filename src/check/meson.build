sources += files(
  'copy.c',
  'effects.c',
  'exclusion.c',
  'fault.c',
  'findings.c',
  'guard.c',
  'launch.c',
  'shadow.c',
)
kernels += files('effects_head.cl', 'effects_tail.cl')
