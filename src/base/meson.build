sources += files('box.c', 'error.c', 'ranges.c', 'setting.c', 'slab.c', 'text.c', 'tree.c')

# The tools and the examples compile this in, since the library does not export it.
setting_dep = declare_dependency(sources: 'setting.c', include_directories: include_directories('..'))
