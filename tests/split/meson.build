test_sources += files('append.c', 'append_faults.c', 'append_shared.c', 'builds.c', 'counted.c', 'grids.c', 'images.c', 'plans.c', 'pointers.c', 'refusals.c', 'schedules.c', 'slices.c', 'stray_bytes.c', 'variables.c')
test_args += layer_args
test_depends += strict_layer
