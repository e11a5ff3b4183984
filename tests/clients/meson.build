# They need large packages, so they run only when their suite is named.
foreach name : ['clblast', 'piglit', 'pyopencl', 'clpeak', 'clinfo']
  test(
    name,
    find_program(name + '.sh'),
    args: svmx_run,
    depends: svmx_icd,
    protocol: 'tap',
    suite: 'clients',
    timeout: 1800,
  )
endforeach
