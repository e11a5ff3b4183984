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

# The library looks for svmx-analyze by paths from its own file, so that a build tree or a prefix can move.
to_bindir = []
foreach part : get_option('libdir').split('/')
  to_bindir += '..'
endforeach
to_bindir += get_option('bindir')
built_analyzer = meson.project_build_root() / 'tools/analyze/svmx-analyze'
config = configuration_data()
config.set10('SVMX__ANALYZER_IS_BUILT', build_analyzer)
config.set_quoted('SVMX__ANALYZER_FROM_BUILD_ROOT', built_analyzer.replace(meson.global_build_root() + '/', ''))
config.set_quoted('SVMX__ANALYZER_FROM_LIBDIR', '/'.join(to_bindir) / 'svmx-analyze')
config.set_quoted('SVMX__ANALYZER_INSTALLED', get_option('prefix') / get_option('bindir') / 'svmx-analyze')
config.set10('SVMX__HAS_CLOSEFROM', cc.has_function('posix_spawn_file_actions_addclosefrom_np'))
configure_file(output: 'config.h', configuration: config)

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
