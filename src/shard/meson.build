sources += files('delivery.c', 'layout.c', 'mailbox.c', 'outbox.c', 'shard.c')
kernels += files('bins.cl', 'sent.h', 'sharded.cl', 'tally.h')
