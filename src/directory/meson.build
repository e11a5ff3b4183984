directory_sources = files(
  'bring.c',
  'directory.c',
  'elements.c',
  'epoch.c',
  'residency.c',
  'resolve.c',
  'rule.c',
  'segments.c',
)
sources += directory_sources
