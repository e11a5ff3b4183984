bench_sources = {
  'ROUNDS': ['kernels/job.h', 'kernels/common.cl', 'kernels/workloads.cl', 'kernels/checks.cl', 'kernels/baselines.cl'],
  'EXCHANGE': ['apps/exchange.cl'],
}
foreach app : ['stencil', 'cg', 'pic', 'bfs']
  bench_sources += {app.to_upper(): ['kernels/job.h', 'apps/common.cl', 'apps' / app + '.cl']}
endforeach
bench_texts = {}
foreach program, names : bench_sources
  text = ''
  foreach name : names
    text += fs.read(name)
  endforeach
  text = text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  bench_texts += {program + '_SOURCE': '"' + text + '"'}
endforeach
configure_file(output: 'kernels_source.h', configuration: bench_texts)

bench_deps = [tool_dep, simulate_dep, opencl_dep, threads_dep, m_dep, starpu_dep]

# All but main(), so that the tests can try the checks.
bench_dep = declare_dependency(
  link_with: static_library(
    'bench',
    'floor.c',
    'format.c',
    'kernels.c',
    'machine.c',
    'measure.c',
    'outcome.c',
    'plain.c',
    'plot.c',
    'report.c',
    'session.c',
    'settings.c',
    'trial.c',
    'workload.c',
    'apps/app.c',
    'apps/bfs.c',
    'apps/cg.c',
    'apps/compare.c',
    'apps/exchange.c',
    'apps/hand.c',
    'apps/pic.c',
    'apps/shared.c',
    'apps/stencil.c',
    'methods/route.c',
    'methods/single.c',
    'methods/sparse.c',
    starpu_dep.found() ? 'methods/starpu.c' : 'methods/no_starpu.c',
    'methods/svmx.c',
    'methods/whole.c',
    'suites/apps.c',
    'suites/program.c',
    'suites/rounds.c',
    'suites/run.c',
    'suites/scaling.c',
    'suites/sharded.c',
    'suites/simulated.c',
    dependencies: bench_deps,
  ),
  include_directories: include_directories('.'),
  dependencies: bench_deps,
)

svmx_bench = executable('svmx-bench', 'main.c', dependencies: bench_dep, link_depends: svmx_run, install: true)
install_man('svmx-bench.1')
