sources += files('coarse.c', 'svm.c')
