embed = find_program('../../src/embed.py')

model_deps = [svmx_dep, opencl_dep, m_dep]
model_lib = static_library(
  'model',
  'generate.c',
  'generate_lookups.c',
  'generate_regions.c',
  'listing.c',
  'mapper.c',
  'program.c',
  'rig.c',
  'run.c',
  'run_auto.c',
  'run_buffers.c',
  'run_host.c',
  'run_launches.c',
  'run_lookups.c',
  'shadow.c',
  'shrink.c',
  custom_target(
    input: ['effect.h', 'kernels.cl'],
    output: ['model_sources.c', 'model_sources.h'],
    command: [embed, '@OUTPUT@', '@INPUT@'],
  ),
  dependencies: model_deps,
)

model_dep = declare_dependency(
  link_with: model_lib,
  include_directories: include_directories('..'),
  dependencies: model_deps,
)
