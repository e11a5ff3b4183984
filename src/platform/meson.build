sources += files(
  'analyzer.c',
  'defaults.c',
  'dialect.c',
  'discover.c',
  'hardware.c',
  'locality.c',
  'opencl.c',
  'ordinal.c',
  'quirks.c',
)
