custom_target(
  'reference',
  input: ['Doxyfile', '../include/svmx.h'],
  output: ['html', 'man3'],
  command: [find_program('reference.sh'), doxygen, '@INPUT@', '@OUTDIR@', meson.project_version()],
  install: true,
  install_dir: [get_option('datadir') / 'doc' / 'svmx', get_option('mandir')],
)
