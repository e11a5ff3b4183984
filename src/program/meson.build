sources += files(
  'definition.c',
  'effects.c',
  'includes.c',
  'kernel.c',
  'kernel_task.c',
  'prelude.c',
  'program.c',
  'shift.c',
  'supports.c',
  'variables.c',
)
kernels += files('atomics.cl', 'effects_head.cl', 'effects_tail.cl', 'tracked.cl', 'variables.cl')
