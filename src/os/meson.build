sources += files(
  'cache.c',
  'exit.c',
  'fault.c',
  'file.c',
  'fork.c',
  'locks.c',
  'mappings.c',
  'pages.c',
  'process.c',
  'system.c',
  'thread.c',
  'zeros.c',
)
