sources += files('exit.c', 'locks.c', 'mappings.c', 'pages.c', 'zeros.c')
