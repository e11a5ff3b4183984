sources += files(
  'analysis.c',
  'definition.c',
  'includes.c',
  'kernel.c',
  'kernel_task.c',
  'prelude.c',
  'program.c',
  'shift.c',
  'supports.c',
  'variables.c',
)
kernels += files('atomics.cl', 'tracked.cl', 'variables.cl')
