sources += files('record.c', 'sink.c', 'stats.c', 'trace.c')
