if build_tools
  test_sources += files('programs.c', 'shadow.c')
  test_deps += model_dep
  test_args += layer_args
  test_depends += strict_layer
endif
