sources += files('exit.c', 'fork.c', 'locks.c', 'mappings.c', 'pages.c', 'thread.c', 'zeros.c')
