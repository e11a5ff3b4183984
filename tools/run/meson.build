# It looks for the platform by paths from its own file, so that a build tree or a prefix can move.
to_libdir = []
foreach part : get_option('bindir').split('/')
  to_libdir += '..'
endforeach
to_libdir += get_option('libdir')
icd_name = fs.name(svmx_icd.full_path())
places = configuration_data()
places.set_quoted('RUN_PLATFORM_BUILT', '../../icd' / icd_name)
places.set_quoted('RUN_PLATFORM_FROM_BINDIR', '/'.join(to_libdir) / icd_name)
places.set_quoted('RUN_PLATFORM_INSTALLED', get_option('prefix') / get_option('libdir') / icd_name)

svmx_run = executable(
  'svmx-run',
  'main.c',
  configure_file(output: 'places.h', configuration: places),
  include_directories: include_directories('../..', '../../src'),
  dependencies: tool_dep,
  link_depends: svmx_icd,
  install: true,
)
install_man('svmx-run.1')
