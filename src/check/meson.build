sources += files('effects.c', 'fault.c', 'ferry.c', 'findings.c', 'guard.c', 'shadow.c', 'trial.c', 'turn.c')
kernels += files('effects_head.cl', 'effects_tail.cl')
