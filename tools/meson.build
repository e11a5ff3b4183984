subdir('common')
subdir('model')
subdir('info')
subdir('check')
subdir('bench')
if build_analyzer
  subdir('analyze')
endif
