test_sources += files('common.c', 'forms.c', 'mistakes.c', 'order.c')
