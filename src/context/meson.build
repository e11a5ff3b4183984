sources += files('choose.c', 'open.c')
