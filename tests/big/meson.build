test_sources += files('budget.c', 'common.c', 'files.c', 'large.c', 'limits.c', 'sharded.c', 'sharded_bounds.c', 'stream.c')
test_args += layer_args
test_depends += strict_layer
