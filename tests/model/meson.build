if build_tools
  # The whole static library takes the place of the shared one, so that the validator can reach inside it.
  validated_dep = declare_dependency(
    sources: 'validated.c',
    link_whole: [svmx_lib.get_static_lib(), validator_lib],
    dependencies: svmx_internal_dep.partial_dependency(includes: true, compile_args: true, link_args: true),
  )
  test_sources += files('programs.c', 'scripts.c', 'shadow.c', 'validator.c')
  test_deps = [validated_dep, model_dep] + test_deps
  test_args += layer_args
  test_depends += strict_layer

  executable(
    'svmx-check-validated',
    objects: svmx_check.extract_all_objects(recursive: false),
    dependencies: [validated_dep, check_deps],
  )
endif
