sources += files('sink.c', 'stats.c', 'text.c', 'trace.c')
