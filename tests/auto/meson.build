test_sources += files('common.c', 'corners.c', 'forms.c', 'mistakes.c', 'order.c')
