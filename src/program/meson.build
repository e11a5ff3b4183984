sources += files('kernel.c', 'kernel_task.c', 'prelude.c', 'program.c', 'supports.c')
kernels += files('atomics.cl', 'tracked.cl')
