test_sources += files('grids.c', 'refusals.c', 'schedules.c', 'slices.c')
test_args += layer_args
test_depends += strict_layer
