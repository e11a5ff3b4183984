sources += files('plan.c', 'stream.c')
