run_args = ['-DKERNEL_DIR="@0@"'.format(meson.current_source_dir()), '-DHAS_ANALYZER=@0@'.format(build_analyzer.to_int())]

# The programs here use OpenCL alone, and run only under svmx-run.
test_run = executable(
  'test-run',
  'buffers.c',
  'claims.c',
  'events.c',
  'images.c',
  'large.c',
  'launches.c',
  'linked.c',
  'maps.c',
  'programs.c',
  'rectangles.c',
  'rig.c',
  'sharing.c',
  'svm.c',
  'threads.c',
  'wrong_calls.c',
  'wrong_handles.c',
  'wrong_memory.c',
  c_args: run_args,
  dependencies: test_support_dep,
)
probe = executable('probe', 'probe.c', dependencies: opencl_dep)
under = find_program('under.sh')
unwatched = shared_module('unwatched', 'unwatched.c', dependencies: opencl_headers_dep, override_options: 'b_sanitize=none')
under_svmx_run = {
  'depends': [svmx_icd, unwatched],
  'env': 'address' in get_option('b_sanitize').split(',') ? {'SVMX_TEST_UNWATCHED': unwatched.full_path()} : {},
  'timeout': 1800,
}
run_test = under_svmx_run + {'suite': 'run'}

# Each mode: svmx-run's options, and the suites that they could change. Linking is slow, so only two have it.
separate = ['--strategy', 'copy', '--contexts', 'separate']
run_modes = {
  'one': [separate, '!(large|oversize|linked|programs)'],
  'split': [separate + ['--split', 'always'], '!(large|oversize|linked|claims|wrong_*|programs)'],
  'each': [separate + ['--each'], '!(large|oversize|linked)'],
  'large': [separate + ['--device-memory', '1M'], 'large'],
  'linked': [separate + ['--device-memory', '1M', '--split', 'always'], 'linked'],
  'default': [[], '!(large|oversize|linked|claims|wrong_*)'],
  'default-each': [['--each'], '@(sharing|svm)'],
}
foreach name, mode : run_modes
  program = [svmx_run, mode[0], test_run, criterion_args, '--filter=@0@/*'.format(mode[1])]
  test('run-' + name, under, args: program, protocol: 'tap', kwargs: run_test)
endforeach

test(
  'run-vendors',
  under,
  args: [
    ['--imitate', strict_layer, 'VENDOR=amd,nvidia PLATFORM=0,1'],
    [svmx_run, '--each', test_run, criterion_args, '--filter=@(sharing|svm|buffers)/*'],
  ],
  protocol: 'tap',
  kwargs: run_test,
)
test(
  'run-oversize',
  under,
  args: [['--imitate', strict_layer, 'MAX_ALLOC=1M'], [svmx_run, separate, test_run, criterion_args, '--filter=oversize/*']],
  protocol: 'tap',
  kwargs: run_test,
)
test('run-command', find_program('command.sh'), args: [svmx_run, probe, strict_layer], protocol: 'tap', kwargs: run_test)
if build_analyzer
  test('run-report', under, args: [files('report.py'), svmx_run, probe], kwargs: run_test)
endif

policy = executable(
  'test-policy',
  'policy.c',
  '../../icd/policy.c',
  include_directories: include_directories('../..'),
  dependencies: test_support_dep,
)
test('run-policy', policy, args: criterion_args, protocol: 'tap', suite: 'run')

# For ThreadSanitizer, as in tests/threads.
run_races = executable(
  'test-run-races',
  '../threads/runner/main.c',
  'events.c',
  'rig.c',
  'sharing.c',
  'threads.c',
  support_sources,
  c_args: run_args,
  include_directories: ['../threads/runner', '..'],
  dependencies: [svmx_dep, opencl_dep, threads_dep],
)
foreach name : ['split', 'each']
  program = [svmx_run, run_modes[name][0], run_races]
  test('races-' + name, under, args: program, protocol: 'tap', kwargs: under_svmx_run + {'suite': 'races'})
endforeach
