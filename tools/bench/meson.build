bench_source = ''
foreach name : ['job.h', 'common.cl', 'workloads.cl', 'checks.cl', 'baselines.cl']
  bench_source += fs.read('kernels' / name)
endforeach
bench_source = bench_source.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(output: 'kernels_source.h', configuration: {'KERNELS_SOURCE': '"' + bench_source + '"'})

bench_deps = [tool_dep, opencl_dep, threads_dep, m_dep, starpu_dep]

# All but main(), so that the tests can try the checks.
bench_dep = declare_dependency(
  link_with: static_library(
    'bench',
    'floor.c',
    'format.c',
    'host.c',
    'kernels.c',
    'machine.c',
    'measure.c',
    'outcome.c',
    'plain.c',
    'report.c',
    'session.c',
    'settings.c',
    'trial.c',
    'workload.c',
    'methods/raw_svm.c',
    'methods/route.c',
    'methods/single.c',
    'methods/sparse.c',
    starpu_dep.found() ? 'methods/starpu.c' : 'methods/no_starpu.c',
    'methods/svmx.c',
    'methods/whole.c',
    'suites/accumulate.c',
    'suites/arithmetic.c',
    'suites/fine.c',
    'suites/growth.c',
    'suites/large.c',
    'suites/launch.c',
    'suites/rounds.c',
    'suites/sharded.c',
    'suites/small.c',
    'suites/stream.c',
    'suites/targets.c',
    'suites/transfer.c',
    # The baselines' host loops must be vectorised to be fair.
    c_args: '-O3',
    dependencies: bench_deps,
  ),
  include_directories: include_directories('.'),
  dependencies: bench_deps,
)

svmx_bench = executable('svmx-bench', 'main.c', dependencies: bench_dep, install: true)
install_man('svmx-bench.1')
