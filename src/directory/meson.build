sources += files('directory.c', 'epoch.c', 'residency.c', 'rule.c', 'segments.c')
