test_sources += files(
  'aliases.c',
  'common.c',
  'copies.c',
  'memory.c',
  'merges.c',
  'refusals.c',
  'schedules.c',
  'shapes.c',
  'shifts.c',
)
test_args += [layer_args, '-DKERNEL_DIR="@0@"'.format(meson.current_source_dir())]
test_deps += threads_dep
test_depends += strict_layer
