sources += files('arguments.c', 'balance.c', 'shape.c', 'split.c', 'whole.c')
kernels += files('whole.cl')
