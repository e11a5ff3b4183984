# These reach inside the library, so they link its static form.
test_sources += [support_sources, files('programs.c', 'settings.c', 'sums.c')]
test_sources += files('analysis.c', 'analyzer.c', 'cache.c', 'facts.c')
test_args += [
  '-DBUILD_DIR="@0@"'.format(meson.current_build_dir()),
  '-DANALYZER="@0@"'.format(build_analyzer ? built_analyzer : ''),
]
test_deps = [criterion_dep, svmx_internal_dep, m_dep, declare_dependency(include_directories: '..')]
test_deps += declare_dependency(link_args: '-Wl,--wrap=clCreateProgramWithSource')
