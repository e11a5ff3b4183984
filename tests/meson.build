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
  'check',
  'tools',
  'bench',
  'examples',
  'docs',
  'install',
]
  test_sources = []
  test_deps = [test_support_dep]
  test_args = []
  test_depends = []
  if fs.is_file(area / 'meson.build') and (build_tools or area not in ['tools', 'bench'])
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

# A set-up is a driver and a choice of suites; see docs/testing.md.
with_driver = find_program('support/with-driver')
long_suites = ['install', 'soak']
foreach name, setup : {
  'pocl': {'driver': 'pocl'},
  'oclgrind': {'driver': 'oclgrind'},
  'system': {'driver': 'system'},
}
  add_test_setup(
    name,
    exe_wrapper: [with_driver, setup['driver']],
    env: setup.get('env', {}),
    exclude_suites: long_suites,
    is_default: name == 'pocl',
  )
endforeach
