subdir('model')
subdir('info')
subdir('check')
subdir('bench')
