first_program = executable('first_program', 'first_program.c', dependencies: svmx_dep)
random_update = executable('random_update', 'random_update.c', dependencies: svmx_dep)
opencl_update = executable('opencl_update', 'opencl_update.c', dependencies: opencl_dep)

# Each example, by name, for tests/examples.
examples = {}
foreach name : ['heat', 'linked_list', 'particle_in_cell', 'photons', 'reduction', 'sharded_update', 'transpose']
  examples += {name: executable(name, name + '.c', dependencies: [svmx_dep, m_dep])}
endforeach
foreach name : ['histogram', 'out_of_core']
  examples += {name: executable(name, name + '.c', dependencies: [svmx_dep, setting_dep])}
endforeach
examples += {
  'conjugate_gradients': executable(
    'conjugate_gradients',
    ['conjugate_gradients.c', 'matrix_market.c', 'lines.c'],
    dependencies: [svmx_dep, m_dep],
  ),
  'shortest_paths': executable('shortest_paths', 'shortest_paths.c', 'edge_list.c', 'lines.c', dependencies: svmx_dep),
  'mandelbrot': executable('mandelbrot', 'porting/mandelbrot.c', dependencies: opencl_dep),
}

if clblast_dep.found()
  examples += {
    'matmul': executable('matmul', 'matmul.c', dependencies: [svmx_dep, clblast_dep, opencl_dep, m_dep]),
  }
endif

patch = find_program('patch', required: get_option('examples'))
if patch.found()
  ported = custom_target(
    input: ['porting/mandelbrot.c', 'porting/to-svmx.diff'],
    output: 'mandelbrot_svmx.c',
    command: [patch, '--quiet', '--fuzz=0', '--output', '@OUTPUT@', '@INPUT@'],
  )
  examples += {'mandelbrot_svmx': executable('mandelbrot_svmx', ported, dependencies: svmx_dep)}
endif
