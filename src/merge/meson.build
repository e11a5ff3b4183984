sources += files('batch.c', 'early.c', 'exchange.c', 'host.c', 'inbox.c', 'kernels.c', 'merge.c', 'shared.c', 'small.c', 'steps.c')
kernels += files('combine.h', 'common.cl', 'custom.cl', 'element.cl', 'format.h', 'merge.cl', 'shared.cl')
