graph_sources = files('deps.c', 'edge.c', 'hazard.c', 'issuer.c', 'queue.c', 'scheduler.c', 'task.c')
sources += graph_sources + files('watcher.c')
