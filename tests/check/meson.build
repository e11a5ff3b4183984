test_sources += files('common.c', 'faulty.c', 'host.c', 'once.c', 'regions.c', 'right.c', 'stats.c', 'timeline.c')
test_deps += [jansson_dep, threads_dep]
test_args += '-DKERNEL_DIR="@0@"'.format(meson.current_source_dir())
