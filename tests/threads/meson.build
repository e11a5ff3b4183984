test_sources += files('blocking.c', 'counting.c', 'flat.c', 'sharing.c')

# The long form of the test in flat.c. It runs only when its suite is named.
if get_option('b_sanitize') == 'none'
  soak = executable('test-soak', 'counting.c', 'flat.c', c_args: '-DROUNDS=100000', dependencies: test_deps)
  test('soak', soak, args: criterion_args, protocol: 'tap', suite: 'soak', timeout: 3600)
endif
