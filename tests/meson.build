subdir('support')

# An area's meson.build may declare tests of its own, and may add to `test_sources`, `test_deps`, `test_args`
# (for the compiler) and `test_depends` (targets that it runs or loads). Those make the Criterion program
# tests/test-AREA.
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
  'big',
  'owners',
  'growth',
  'inputs',
  'check',
  'tools',
  'bench',
  'examples',
  'docs',
  'install',
  'remote',
]
  test_sources = []
  test_deps = [test_support_dep]
  test_args = []
  test_depends = []
  if build_tools or area not in ['tools', 'bench']
    subdir(area)
  endif
  if test_sources.length() > 0
    test(
      area,
      executable('test-' + area, test_sources, c_args: test_args, dependencies: test_deps),
      args: criterion_args,
      protocol: 'tap',
      suite: area,
      depends: test_depends,
      timeout: 1800,
    )
  endif
endforeach

# A set-up is a driver; see docs/testing.md. Suites that a set-up leaves out run when --suite names them.
named_suites = ['install', 'machines', 'races', 'remote', 'soak']
# These load the strict layer over PoCL themselves, so other drivers would only repeat or skip them.
layer_suites = ['layer', 'drivers', 'faults']
foreach driver : ['pocl', 'strict-1.2', 'strict-coarse', 'oclgrind', 'system']
  add_test_setup(
    driver.underscorify(),
    exe_wrapper: [find_program('support/with-driver'), driver],
    env: {'SVMX_TEST_LAYER': strict_layer.full_path()},
    exclude_suites: named_suites + (driver == 'pocl' ? [] : layer_suites),
    is_default: driver == 'pocl',
  )
endforeach
