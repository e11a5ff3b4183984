subdir('common')
subdir('bench')
