first_program = executable('first_program', 'first_program.c', dependencies: svmx_dep)
