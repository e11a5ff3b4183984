facts_sources = files('boxes.c', 'cell.c', 'compact.c', 'evaluate.c', 'form.c', 'loop.c', 'node.c', 'witness.c')
sources += facts_sources

# svmx-analyze and the tests compile these in, since the library does not export them.
facts_dep = declare_dependency(
  link_with: static_library(
    'facts',
    facts_sources,
    '../base/box.c',
    include_directories: [svmx_include, '..'],
    build_by_default: false,
  ),
  include_directories: [svmx_include, include_directories('..')],
)
