first_program = executable('first_program', 'first_program.c', dependencies: svmx_dep)
random_update = executable('random_update', 'random_update.c', dependencies: svmx_dep)
