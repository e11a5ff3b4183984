faulty_check = executable(
  'svmx-check-faulty',
  'faults.c',
  objects: svmx_check.extract_all_objects(recursive: false),
  link_args: ['-Wl,--wrap=svmx_update,--wrap=svmx_prefetch,--wrap=clCreateProgramWithSource'],
  dependencies: check_deps,
)

test_sources += files('check.c', 'info.c', 'run.c')
test_deps += jansson_dep
test_depends += [svmx_info, svmx_check, faulty_check]
test_args += [
  '-DINFO="@0@"'.format(svmx_info.full_path()),
  '-DCHECK="@0@"'.format(svmx_check.full_path()),
  '-DFAULTY_CHECK="@0@"'.format(faulty_check.full_path()),
]

machines = find_program('machines.sh')
machine_args = [svmx_check, svmx_info, strict_layer, '--largest', '64K', '--count', '3']
foreach name, options : {'every-check': [], 'every-check-auto': ['--strategy', 'auto', '--contexts', 'auto']}
  test(name, machines, args: machine_args + options, protocol: 'tap', suite: 'machines', timeout: 3600)
endforeach
