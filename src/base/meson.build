# The tools and the examples compile this in, since the library does not export it.
setting_dep = declare_dependency(sources: 'setting.c', include_directories: include_directories('..'))

sources += files('setting.c')
sources += files('../prelude/prelude.c')
kernels += files('../merge/custom.cl')
