sources += files('append.c', 'arguments.c', 'join.c', 'set.c')
kernels += files('place.cl')
