exiting = executable('exiting', 'exiting.c', dependencies: [svmx_dep, opencl_dep, threads_dep])

test_sources += files('claims.c', 'common.c', 'exits.c', 'memory.c', 'reports.c', 'write_back.c')
test_args += [layer_args, '-DEXITING="@0@"'.format(exiting.full_path())]
test_depends += [strict_layer, exiting]
