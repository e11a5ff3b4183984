sources += files('discover.c', 'hardware.c', 'locality.c', 'opencl.c', 'quirks.c', 'seat.c')
