sources += files('fine.c')
kernels += files('scope.cl')
