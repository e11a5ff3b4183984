sources += files('choose.c', 'open.c', 'overlap.c')
kernels += files('overlap.cl')
