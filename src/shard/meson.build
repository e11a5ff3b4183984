sources += files('delivery.c', 'layout.c', 'mailbox.c', 'shard.c')
kernels += files('bins.cl', 'sharded.cl', 'tally.h')
