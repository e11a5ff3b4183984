test_sources += files('backlog.c', 'buffers.c', 'replicas.c')
