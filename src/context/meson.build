sources += files('account.c', 'choose.c', 'close.c', 'exit.c', 'hooks.c', 'info.c', 'open.c', 'options.c', 'overlap.c')
kernels += files('overlap.cl')
