graph_sources = files('hazard.c', 'issuer.c', 'queue.c', 'scheduler.c', 'task.c')
sources += graph_sources + files('watcher.c')
