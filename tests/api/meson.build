test_sources += files(
  'arguments.c',
  'bad_buffers.c',
  'bad_contexts.c',
  'bad_launches.c',
  'common.c',
  'copies.c',
  'driver.c',
  'epochs.c',
  'events.c',
  'first_writes.c',
  'floats.c',
  'forks.c',
  'info.c',
  'leases.c',
  'maps.c',
  'merges.c',
  'mistakes.c',
  'opencl.c',
  'ops.c',
  'order.c',
  'programs.c',
  'rounds.c',
  'stores.c',
  'traffic.c',
)
test_args += '-DKERNEL_DIR="@0@"'.format(meson.current_source_dir())

if build_examples
  test('random_update', find_program('random_update.sh'), args: random_update, suite: 'api', timeout: 900)
endif
