sources += files('defaults.c', 'discover.c', 'hardware.c', 'locality.c', 'opencl.c', 'ordinal.c', 'quirks.c')
