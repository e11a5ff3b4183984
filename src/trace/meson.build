sources += files('sink.c', 'stats.c', 'trace.c')
