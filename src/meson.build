sources = []
# OpenCL C that is built into the library.
kernels = []

# A folder uses only those in its own row and in the rows above.
layers = [
  ['base', 'os'],
  ['facts'],
  ['platform'],
  ['schedule'],
  ['directory'],
  ['memory'],
  ['fine', 'coarse', 'fallback_copy', 'trace'],
  ['program'],
  ['merge'],
  ['access'],
  ['launch'],
  ['append', 'shard', 'index', 'large', 'check'],
  ['context'],
]
foreach layer : layers
  foreach folder : layer
    subdir(folder)
  endforeach
endforeach

embedded = custom_target(
  input: kernels,
  output: ['embedded.c', 'embedded.h'],
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)

library_deps = [opencl_dep, hwloc_dep, threads_dep]
svmx_lib = both_libraries(
  'svmx',
  sources,
  embedded,
  include_directories: svmx_include,
  dependencies: library_deps,
  c_args: '-fno-semantic-interposition',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'svmx.map',
  link_depends: 'svmx.map',
  version: meson.project_version(),
  soversion: '0',
  install: true,
)

svmx_dep = declare_dependency(link_with: svmx_lib, include_directories: svmx_include)
svmx_internal_dep = declare_dependency(
  link_with: svmx_lib.get_static_lib(),
  include_directories: [svmx_include, include_directories('.')],
  dependencies: library_deps,
)

# No part of the library: the model tests link this, and run it after every step.
validator_lib = static_library(
  'validator',
  'access/validate.c',
  'directory/validate.c',
  'memory/validate.c',
  dependencies: svmx_internal_dep.partial_dependency(includes: true, compile_args: true),
  build_by_default: false,
)
