subdir('support')

# The tests of each area that are slow by nature, as Criterion filters. They make the suites slow and AREA-slow.
slow_tests = {
  'auto': 'corners/of_stores_*',
  'big': 'large/reaches_*',
  'drivers': 'programs/many_devices_*',
  'faults': 'sweep/!(opening_*|chain_fine|chain_coarse|chain_copy|write_back_copy)',
  'jobs': '@(!(heat|lattice)/on_8|*/automatic_on_[28])',
  'model': 'programs/@(on_four_devices_co*|on_three_devices_*|in_checking_mode_coarse|on_small_*|without_*)',
}

# These take longest, so they start first, and no core is left idle at the end.
long_areas = ['api', 'big', 'drivers', 'model', 'split', 'tools']

# An area's meson.build may declare tests of its own, and may add to `test_sources`, `test_deps`, `test_args`
# (for the compiler) and `test_depends` (targets that it runs or loads). Those make the Criterion program
# tests/test-AREA. An area that needs to build that program itself adds it to `test_program`.
foreach area : [
  'layer',
  'core',
  'abi',
  'api',
  'model',
  'drivers',
  'faults',
  'threads',
  'split',
  'regions',
  'auto',
  'big',
  'index',
  'jobs',
  'owners',
  'growth',
  'inputs',
  'check',
  'tools',
  'run',
  'analyze',
  'simulate',
  'bench',
  'examples',
  'docs',
  'clients',
  'compat',
  'install',
  'remote',
]
  test_sources = []
  test_deps = [test_support_dep]
  test_args = []
  test_depends = []
  test_program = []
  if build_tools or area not in ['tools', 'run', 'simulate', 'bench', 'clients']
    subdir(area)
  endif
  if test_sources.length() > 0
    test_program = [executable('test-' + area, test_sources, c_args: test_args, dependencies: test_deps)]
  endif
  foreach program : test_program
    common = {'protocol': 'tap', 'depends': test_depends, 'timeout': 1800}
    quick_args = criterion_args
    if area in slow_tests
      quick_args += '--filter=!(@0@)'.format(slow_tests[area])
      slow_args = ['--tap=-', '--filter=' + slow_tests[area]]
      test(area + '-slow', program, args: slow_args, suite: ['slow', area + '-slow'], kwargs: common)
    endif
    test(area, program, args: quick_args, suite: area, priority: (area in long_areas).to_int(), kwargs: common)
  endforeach
endforeach

# A set-up is a driver; see docs/testing.md. Suites that a set-up leaves out run when --suite names them.
named_suites = ['clients', 'compat', 'install', 'machines', 'races', 'remote', 'slow', 'soak']
# These load the strict layer over PoCL themselves, so other drivers would only repeat or skip them.
layer_suites = ['layer', 'drivers', 'faults']
setup_env = {'SVMX_TEST_LAYER': strict_layer.full_path(), 'SVMX_TEST_CACHE': meson.current_build_dir() / 'cache'}
if 'address' in get_option('b_sanitize').split(',')
  setup_env += {'LD_PRELOAD': unwatched_builds.full_path()}
endif
foreach driver : ['pocl', 'strict-1.2', 'strict-coarse', 'oclgrind', 'system']
  add_test_setup(
    driver.underscorify(),
    exe_wrapper: [find_program('support/with-driver'), driver],
    env: setup_env,
    exclude_suites: named_suites + (driver == 'pocl' ? [] : layer_suites),
    is_default: driver == 'pocl',
  )
endforeach
