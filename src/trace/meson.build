sources += files('trace.c')
