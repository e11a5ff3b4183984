sources += files('kernel.c', 'kernel_task.c', 'prelude.c', 'program.c')
kernels += files('atomics.cl', 'tracked.cl')
