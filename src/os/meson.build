sources += files('exit.c', 'locks.c', 'mappings.c')
sources += files('../core/exit.c', '../core/notice.c', '../core/owner.c', '../core/ranges.c', '../core/save.c')
sources += files('pages.c', 'zeros.c')
