# The clang must be of the same version as the library, which reads what it writes.
analyze_args = [
  '-DCLANG="@0@"'.format(clang.full_path()),
  '-DIS_SANITIZED=@0@'.format((get_option('b_sanitize') != 'none').to_int()),
]

svmx_analyze = executable(
  'svmx-analyze',
  'accumulate.c',
  'arguments.c',
  'blocks.c',
  'builtins.c',
  'calls.c',
  'clang.c',
  'export.c',
  'flow.c',
  'graph.c',
  'kernel.c',
  'lists.c',
  'macros.c',
  'main.c',
  'memory.c',
  'parameters.c',
  'pointers.c',
  'prepare.c',
  'program.c',
  'report.c',
  'results.c',
  'util.c',
  'values.c',
  'winners.c',
  'worker.c',
  c_args: analyze_args,
  # The library runs it from any prefix, where the loader may not find libsvmx.so.
  dependencies: [tool_base_dep, svmx_internal_dep, llvm_dep],
  build_rpath: llvm_rpath,
  install_rpath: llvm_rpath,
  install: true,
)
install_man('svmx-analyze.1')
