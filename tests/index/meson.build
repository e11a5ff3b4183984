test_sources += files('common.c', 'faults.c', 'gather.c', 'indexed.c')
test_args += layer_args
test_depends += strict_layer
