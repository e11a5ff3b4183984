sources += files('fault.c', 'ferry.c', 'findings.c', 'guard.c', 'shadow.c', 'trial.c', 'turn.c')
