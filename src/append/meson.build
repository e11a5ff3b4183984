sources += files('append.c', 'join.c', 'list.c')
kernels += files('place.cl')
