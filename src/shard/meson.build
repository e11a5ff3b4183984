sources += files('shard.c')
kernels += files('sharded.cl')
