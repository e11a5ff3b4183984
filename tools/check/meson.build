check_deps = [tool_dep, model_dep, threads_dep]

svmx_check = executable(
  'svmx-check',
  'main.c',
  'opencl.c',
  'pool.c',
  'report.c',
  'rows.c',
  'rules.c',
  'scripts.c',
  'worker.c',
  custom_target(
    input: 'rules.cl',
    output: ['check_sources.c', 'check_sources.h'],
    command: [embed, '@OUTPUT@', '@INPUT@'],
  ),
  dependencies: check_deps,
  install: true,
)
install_man('svmx-check.1')
