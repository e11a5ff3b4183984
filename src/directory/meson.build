directory_sources = files('bring.c', 'directory.c', 'epoch.c', 'residency.c', 'rule.c', 'segments.c')
sources += directory_sources
