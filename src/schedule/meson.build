sources += files('hazard.c', 'queue.c', 'scheduler.c', 'task.c')
