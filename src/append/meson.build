sources += files('append.c')
