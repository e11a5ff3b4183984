tool_deps = [svmx_dep, jansson_dep]

tool_dep = declare_dependency(
  link_with: static_library('tool', 'options.c', 'output.c', dependencies: [tool_deps, setting_dep]),
  include_directories: include_directories('..'),
  dependencies: tool_deps,
)
