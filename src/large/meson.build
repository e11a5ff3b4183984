sources += files('large.c')
kernels += files('large.cl')
