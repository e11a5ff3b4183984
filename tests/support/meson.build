support_sources = files('devices.c', 'fixture.c')
support_deps = [svmx_dep, criterion_dep, opencl_dep, threads_dep, m_dep]

test_support_dep = declare_dependency(
  link_with: static_library('support', support_sources, dependencies: support_deps),
  include_directories: include_directories('..'),
  dependencies: support_deps,
)

unwatched_builds = shared_module(
  'unwatched-builds',
  'unwatched_builds.c',
  dependencies: [opencl_dep.partial_dependency(compile_args: true, includes: true), cc.find_library('dl', required: false)],
  override_options: 'b_sanitize=none',
)

# Meson runs the areas side by side, so each runs its own tests one at a time.
criterion_args = ['--tap=-', '--jobs=1']
