thread_sources = files('blocking.c', 'counting.c', 'sharing.c')
test_sources += [thread_sources, files('flat.c')]

# The long form of the test in flat.c. It runs alone, so its tests may take every core.
soak = executable('test-soak', 'counting.c', 'flat.c', c_args: '-DROUNDS=100000', dependencies: test_deps)
test('soak', soak, args: ['--tap=-'], protocol: 'tap', suite: 'soak', timeout: 3600)

# The same tests without Criterion, for ThreadSanitizer.
races = executable(
  'test-races',
  'runner/main.c',
  thread_sources,
  support_sources,
  include_directories: ['runner', '..'],
  dependencies: [svmx_dep, opencl_dep, threads_dep],
)
test('races', races, protocol: 'tap', suite: 'races', timeout: 1800)
