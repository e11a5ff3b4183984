sources += files('account.c', 'choose.c', 'close.c', 'exit.c', 'hooks.c', 'info.c', 'open.c', 'options.c', 'overlap.c', 'peers.c')
kernels += files('overlap.cl')
