sources += files('cache.c', 'gather.c', 'indexed.c', 'indices.c', 'list.c', 'move.c', 'table.c', 'temporary.c')
kernels += files('move.cl')
