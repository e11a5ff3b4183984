size_source = files('size.c')
tool_lib = static_library(
  'tool',
  'options.c',
  'output.c',
  size_source,
  include_directories: svmx_include,
  dependencies: [jansson_dep, setting_dep],
)

# For a tool that links the static library.
tool_base_dep = declare_dependency(
  link_with: tool_lib,
  include_directories: include_directories('..'),
  dependencies: jansson_dep,
)
tool_dep = declare_dependency(dependencies: [tool_base_dep, svmx_dep])
