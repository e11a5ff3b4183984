project(
  'svmx',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
fs = import('fs')
svmx_include = include_directories('include')

header_version = []
foreach part : ['MAJOR', 'MINOR', 'PATCH']
  header_version += cc.get_define(
    'SVMX_VERSION_' + part,
    prefix: '#include <svmx.h>',
    include_directories: svmx_include,
  )
endforeach
assert(
  '.'.join(header_version) == meson.project_version(),
  'include/svmx.h and meson.build give different versions',
)

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCL_TARGET_OPENCL_VERSION=300',
  '-DCL_USE_DEPRECATED_OPENCL_1_2_APIS=',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wold-style-definition',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    # Zero is the default of every member, so initialisers leave members out on purpose.
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

opencl_dep = dependency('OpenCL')
hwloc_dep = dependency('hwloc', version: '>= 2.0')
threads_dep = dependency('threads')
m_dep = cc.find_library('m', required: false)

# A parent project gets the library and the analyzer that it runs, unless it asks for more.
features = {'analyzer': get_option('analyzer')}
foreach name : ['tools', 'examples', 'tests', 'docs', 'starpu', 'clblast']
  features += {name: get_option(name).disable_auto_if(meson.is_subproject())}
endforeach

criterion_dep = dependency('criterion', required: features['tests'], include_type: 'system')
jansson_dep = dependency(
  'jansson',
  required: features['tests'].enabled() or features['tools'].enabled() or features['analyzer'].enabled(),
)
starpu_dep = dependency('starpu-1.4', 'starpu-1.3', required: features['starpu'], include_type: 'system')
clblast_dep = dependency('clblast', required: features['clblast'], include_type: 'system')
doxygen = find_program('doxygen', required: features['docs'])

build_tools = features['tools'].allowed() and jansson_dep.found()
subdir('tools/analyze/llvm')
build_analyzer = jansson_dep.found() and llvm_dep.found()
build_examples = features['examples'].allowed()
build_tests = criterion_dep.found() and jansson_dep.found()

subdir('src')
if build_tools or build_analyzer
  subdir('tools/common')
endif
if build_analyzer
  subdir('tools/analyze')
  # Whatever uses the library has the analyzer built too. Meson makes a target wait for a generated header.
  ready = custom_target(output: 'analyzer-ready.h', command: ['touch', '@OUTPUT@'], depends: svmx_analyze)
  svmx_dep = declare_dependency(dependencies: svmx_dep, sources: ready)
  svmx_internal_dep = declare_dependency(dependencies: svmx_internal_dep, sources: ready)
  tool_dep = declare_dependency(dependencies: tool_dep, sources: ready)
endif
install_headers('include/svmx.h')
meson.override_dependency('svmx', svmx_dep)

# The ICD loader and hwloc load plug-ins, so they stay shared in a static link. As Requires.private they would
# bring in hwloc's own static dependencies, such as libudev, whose development files are seldom installed.
private_libraries = []
foreach name, dep : {'OpenCL': opencl_dep, 'hwloc': hwloc_dep}
  folder = dep.get_variable(pkgconfig: 'libdir', default_value: '')
  private_libraries += (folder == '' ? [] : ['-L' + folder]) + ['-l' + name]
endforeach
import('pkgconfig').generate(
  libraries: ['-L${libdir}', '-lsvmx'],
  libraries_private: [private_libraries, '-pthread'],
  name: 'svmx',
  description: 'One buffer that every OpenCL device can read and write at once',
)
subdir('cmake')

if build_tools
  subdir('icd')
  subdir('tools')
endif
if build_examples
  subdir('examples')
endif
if doxygen.found()
  subdir('docs')
endif
if build_tests
  subdir('tests')
endif

summary(
  {
    'tools': build_tools,
    'svmx-analyze': build_analyzer,
    'examples': build_examples,
    'tests': build_tests,
    'reference and man pages': doxygen.found(),
    'StarPU baseline': starpu_dep.found(),
    'CLBlast example': clblast_dep.found(),
  },
  bool_yn: true,
)
