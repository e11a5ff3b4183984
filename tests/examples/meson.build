run_example = find_program('run.sh')

# Copy runs in separate contexts, and coarse in a shared one, so that both routes between devices are used.
example_settings = {
  'fine': ['SVMX_STRATEGY=fine'],
  'coarse': ['SVMX_STRATEGY=coarse', 'SVMX_CONTEXTS=shared'],
  'copy': ['SVMX_STRATEGY=copy', 'SVMX_CONTEXTS=separate'],
  'check': ['SVMX_CHECK=1'],
}

# One setting after another, so that an example's later runs find its kernels in the driver's cache.
foreach label, settings : build_examples ? example_settings : {}
  foreach name, program : examples
    if name != 'mandelbrot'
      test(
        name + '_' + label,
        run_example,
        args: [program, settings],
        depends: examples['heat'],
        # CLBlast's kernels take long to compile.
        suite: name == 'matmul' ? 'slow' : 'examples',
        timeout: 900,
      )
    endif
  endforeach
endforeach

if build_examples
  test('mandelbrot', run_example, args: examples['mandelbrot'], suite: 'examples', timeout: 900)
  test(
    'inputs',
    find_program('inputs.sh'),
    args: [examples['histogram'], examples['out_of_core'], examples['shortest_paths']],
    protocol: 'tap',
    suite: 'examples',
    priority: 1,
    timeout: 900,
  )
  foreach name, example : {'budgets': 'heat', 'matrices': 'conjugate_gradients'}
    test(name, find_program(name + '.sh'), args: examples[example], protocol: 'tap', suite: 'examples', timeout: 900)
  endforeach
endif

if build_examples and build_tools
  test(
    'unchanged',
    find_program('unchanged.sh'),
    args: [svmx_run, opencl_update, strict_layer],
    protocol: 'tap',
    suite: 'examples',
    kwargs: under_svmx_run,
  )
endif
