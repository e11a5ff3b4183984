test_sources += files(
  '../api/common.c',
  'auto.c',
  'balance.c',
  'cards.c',
  'cases.c',
  'counters.c',
  'desktops.c',
  'exchange.c',
  'features.c',
  'first_run.c',
  'khronos.c',
  'lock.c',
  'memory.c',
  'peers.c',
  'programs.c',
  'propagation.c',
  'slices.c',
  'small.c',
  'waiting.c',
)
test_args += [layer_args, '-DKERNEL_DIR="@0@"'.format(meson.current_source_dir() / '..' / 'api')]
test_depends += strict_layer
