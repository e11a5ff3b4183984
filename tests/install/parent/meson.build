project('user', 'c')

executable('first_program', 'first_program.c', dependencies: dependency('svmx', version: '>= 0.1'))
