test_sources += files('common.c', 'large.c', 'sharded.c', 'stream.c')
test_args += layer_args
test_depends += strict_layer
