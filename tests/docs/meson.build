test(
  'docs',
  find_program('code_blocks.py'),
  args: [meson.project_source_root(), executable('build-opencl', 'build_opencl.c', dependencies: svmx_dep)]
  + cc.cmd_array(),
  protocol: 'tap',
  suite: 'docs',
  timeout: 900,
)
test('links', find_program('links.py'), args: meson.project_source_root(), protocol: 'tap', suite: 'docs')
