run_example = find_program('run.sh')

# Copy runs in separate contexts, and coarse in a shared one, so that both routes between devices are used.
example_settings = {
  'fine': ['SVMX_STRATEGY=fine'],
  'coarse': ['SVMX_STRATEGY=coarse', 'SVMX_CONTEXTS=shared'],
  'copy': ['SVMX_STRATEGY=copy', 'SVMX_CONTEXTS=separate'],
  'check': ['SVMX_CHECK=1'],
}

foreach name, program : build_examples ? examples : {}
  foreach label, settings : name == 'mandelbrot' ? {'plain': []} : example_settings
    test(
      name + '_' + label,
      run_example,
      args: [program, settings],
      depends: examples['heat'],
      suite: 'examples',
      timeout: 900,
    )
  endforeach
endforeach

if build_examples
  test(
    'inputs',
    find_program('inputs.sh'),
    args: [examples['histogram'], examples['out_of_core'], examples['shortest_paths']],
    protocol: 'tap',
    suite: 'examples',
    timeout: 900,
  )
endif
