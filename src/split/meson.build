sources += files('split.c')
