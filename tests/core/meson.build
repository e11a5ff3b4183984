# These reach inside the library, so they link its static form, and need no OpenCL device.
test_sources += files('directory.c', 'locality.c', 'packs.c', 'quirks.c', 'tree.c')
test_deps = [criterion_dep, svmx_internal_dep]
