sources += files(
  'exit.c',
  'fault.c',
  'file.c',
  'fork.c',
  'locks.c',
  'mappings.c',
  'pages.c',
  'system.c',
  'thread.c',
  'zeros.c',
)
