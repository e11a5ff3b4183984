sources += files(
  'access.c',
  'alloc.c',
  'copy.c',
  'event.c',
  'fail.c',
  'foreign.c',
  'free.c',
  'lease.c',
  'map.c',
  'open_range.c',
  'save.c',
  'sync.c',
)
