simulate_deps = [tool_base_dep, opencl_dep, m_dep]
simulate_dep = declare_dependency(
  link_with: static_library(
    'simulate',
    'card.c',
    'graph.c',
    'program.c',
    'replay.c',
    include_directories: svmx_include,
    dependencies: simulate_deps,
  ),
  dependencies: simulate_deps,
)
