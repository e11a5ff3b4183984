# The static library is linked with its calls to libc and to the OpenCL compiler sent through heap.c and builds.c.
wrapped = []
foreach name : [
  'malloc',
  'calloc',
  'realloc',
  'strdup',
  'free',
  'mmap64',
  'munmap',
  'pthread_create',
  'pthread_join',
  'clCreateContext',
  'clBuildProgram',
  'clCreateKernel',
  'clGetProgramInfo',
  'clGetProgramBuildInfo',
]
  wrapped += '-Wl,--wrap=' + name
endforeach

test_faults = executable(
  'test-faults',
  '../support/devices.c',
  '../support/fixture.c',
  'automatic.c',
  'builds.c',
  'heap.c',
  'own_opencl.c',
  'parts.c',
  'scenarios.c',
  'steps.c',
  'sweep.c',
  c_args: [layer_args, '-DKERNEL_FILE="@0@"'.format(meson.current_source_dir() / 'kernels.cl')],
  include_directories: include_directories('..'),
  dependencies: [svmx_internal_dep, criterion_dep, opencl_dep, threads_dep],
  link_args: wrapped,
)

test_program += test_faults
test_depends += strict_layer

test(
  'every-fault',
  test_faults,
  args: '--tap=-',
  env: {'SVMX_SWEEP_ALL': '1'},
  protocol: 'tap',
  suite: 'soak',
  depends: strict_layer,
  timeout: 3600,
)
