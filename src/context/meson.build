sources += files('account.c', 'choose.c', 'close.c', 'info.c', 'open.c', 'options.c', 'overlap.c')
kernels += files('overlap.cl')
