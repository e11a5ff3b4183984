# Each builds the project afresh, or needs more compilers, so they run only when their suite is named.
foreach name : ['header', 'routes']
  test(name, find_program(name + '.sh'), protocol: 'tap', suite: 'install', timeout: 3600)
endforeach
