sources = files(
  'coarse/coarse.c',
  'coarse/svm.c',
  'core/access.c',
  'core/account.c',
  'core/alloc.c',
  'core/args.c',
  'core/backlog.c',
  'core/block.c',
  'core/buffer.c',
  'core/command.c',
  'core/context.c',
  'core/copy.c',
  'core/directory.c',
  'core/epoch.c',
  'core/error.c',
  'core/event.c',
  'core/evict.c',
  'core/file.c',
  'core/foreign.c',
  'core/free.c',
  'core/hazard.c',
  'core/hold.c',
  'core/home.c',
  'core/hostwork.c',
  'core/image.c',
  'core/image_watch.c',
  'core/info.c',
  'core/kernel.c',
  'core/kernel_task.c',
  'core/lane.c',
  'core/launch.c',
  'core/lease.c',
  'core/map.c',
  'core/options.c',
  'core/pins.c',
  'core/program.c',
  'core/release.c',
  'core/replica.c',
  'core/route.c',
  'core/scheduler.c',
  'core/segments.c',
  'core/signature.c',
  'core/slab.c',
  'core/spoil.c',
  'core/staging.c',
  'core/sync.c',
  'core/task.c',
  'core/tenancy.c',
  'core/transfer.c',
  'core/tree.c',
  'fallback_copy/copy.c',
  'fine/fine.c',
  'merge/exchange.c',
  'merge/host.c',
  'merge/kernels.c',
  'merge/merge.c',
  'merge/parcel.c',
  'merge/rule.c',
  'merge/scratch.c',
  'merge/steps.c',
)

# OpenCL C that is built into the library.
kernels = files(
  'fine/scope.cl',
  'merge/combine.h',
  'merge/common.cl',
  'merge/element.cl',
  'merge/format.h',
  'merge/merge.cl',
  'prelude/atomics.cl',
  'prelude/tracked.cl',
)

foreach layer : ['append', 'base', 'check', 'context', 'large', 'os', 'platform', 'shard', 'split', 'stream', 'trace']
  subdir(layer)
endforeach

embedded = custom_target(
  input: kernels,
  output: ['embedded.c', 'embedded.h'],
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)

library_deps = [opencl_dep, hwloc_dep, threads_dep]
svmx_lib = both_libraries(
  'svmx',
  sources,
  embedded,
  include_directories: svmx_include,
  dependencies: library_deps,
  c_args: '-fno-semantic-interposition',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'svmx.map',
  link_depends: 'svmx.map',
  version: meson.project_version(),
  soversion: '0',
  install: true,
)

svmx_dep = declare_dependency(link_with: svmx_lib, include_directories: svmx_include)
svmx_internal_dep = declare_dependency(
  link_with: svmx_lib.get_static_lib(),
  include_directories: [svmx_include, include_directories('.')],
  dependencies: library_deps,
)
