sources += files('arguments.c', 'balance.c', 'shape.c', 'split.c', 'spoil.c', 'whole.c')
kernels += files('whole.cl')
