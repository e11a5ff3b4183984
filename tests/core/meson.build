# These reach inside the library, so they link its static form, and need no OpenCL device.
test_sources += files('boxes.c', 'locality.c', 'packs.c', 'policy.c', 'quirks.c', 'tree.c')
test_deps = [criterion_dep, svmx_internal_dep]

# This one has neither OpenCL's header nor its library.
test(
  'directory',
  executable(
    'test-directory',
    'directory.c',
    '../../src/base/box.c',
    '../../src/base/error.c',
    '../../src/base/tree.c',
    '../../src/directory/validate.c',
    '../../src/os/fork.c',
    '../../src/os/thread.c',
    graph_sources,
    directory_sources,
    include_directories: ['no-opencl', '../../src', svmx_include],
    dependencies: [criterion_dep, threads_dep],
  ),
  args: criterion_args,
  protocol: 'tap',
  suite: 'core',
)

layers_args = [meson.project_source_root() / 'src', svmx_lib.get_static_lib()]
foreach layer : layers
  layers_args += ','.join(layer)
endforeach
layers_py = find_program('layers.py')
test('layers', layers_py, args: layers_args, suite: 'core')
test('layers-can-fail', layers_py, args: ['--control', layers_args], suite: 'core')
