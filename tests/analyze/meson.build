if build_analyzer
  test_sources += files(
    'boxes.c',
    'common.c',
    'damage.c',
    'generate.c',
    'generated.c',
    'inputs.c',
    'mistakes.c',
    'summaries.c',
  )
  test_deps += [facts_dep, jansson_dep]
  test_depends += svmx_analyze
  test_args += '-DANALYZE="@0@"'.format(svmx_analyze.full_path())
endif
