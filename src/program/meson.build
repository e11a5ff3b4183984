sources += files(
  'definition.c',
  'effects.c',
  'kernel.c',
  'kernel_task.c',
  'prelude.c',
  'program.c',
  'shift.c',
  'supports.c',
)
kernels += files('atomics.cl', 'effects_head.cl', 'effects_tail.cl', 'tracked.cl')
