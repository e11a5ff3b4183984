sources += files('defaults.c', 'discover.c', 'hardware.c', 'locality.c', 'opencl.c', 'quirks.c', 'seat.c')
