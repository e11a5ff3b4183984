test_sources += files('apps.c', 'checks.c', 'figures.c', 'runs.c')
test_deps += bench_dep
test_args += layer_args
test_depends += strict_layer
test_args += ['-DHAVE_STARPU=@0@'.format(starpu_dep.found().to_int()), '-DWORK_DIR="@0@"'.format(meson.current_build_dir())]

test(
  'bench-cli',
  find_program('cli.py'),
  args: [
    svmx_bench,
    files('../../scripts/plot-rounds'),
    executable('unchanged', 'unchanged.c', dependencies: opencl_dep),
    build_analyzer ? 'splits' : 'whole',
  ],
  protocol: 'tap',
  suite: 'bench',
  kwargs: under_svmx_run,
)
