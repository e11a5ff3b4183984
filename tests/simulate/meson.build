test_sources += files('graphs.c', 'recording.c', 'replay.c')
test_deps += simulate_dep
test_args += layer_args
test_depends += strict_layer
