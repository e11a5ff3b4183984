# The layer calls the driver through the table that the loader hands it, so it links no OpenCL library.
opencl_headers_dep = opencl_dep.partial_dependency(compile_args: true, includes: true)
strict_layer = shared_module(
  'svmx-strict-layer',
  'capacity.c',
  'commands.c',
  'contexts.c',
  'devices.c',
  'disturb.c',
  'entry.c',
  'events.c',
  'faults.c',
  'guard.c',
  'habits.c',
  'hazards.c',
  'kernels.c',
  'maps.c',
  'memory.c',
  'objects.c',
  'peers.c',
  'platforms.c',
  'programs.c',
  'rectangles.c',
  'report.c',
  'settings.c',
  'svm.c',
  'transfers.c',
  'uses.c',
  dependencies: [opencl_headers_dep, threads_dep],
  gnu_symbol_visibility: 'hidden',
)

# For tests that load the layer themselves, whatever the set-up.
layer_args = ['-DLAYER_PATH="@0@"'.format(strict_layer.full_path())]

test(
  'layer',
  executable(
    'test-layer',
    'self/disguises.c',
    'self/habits.c',
    'self/injection.c',
    'self/rectangles.c',
    'self/reports.c',
    'self/rig.c',
    c_args: layer_args,
    include_directories: include_directories('..'),
    dependencies: [criterion_dep, opencl_dep, threads_dep],
  ),
  args: criterion_args,
  protocol: 'tap',
  suite: 'layer',
  depends: strict_layer,
  timeout: 1800,
)
