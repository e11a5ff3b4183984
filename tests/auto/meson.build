test_sources += files('common.c', 'corners.c', 'forms.c', 'layers.c', 'mistakes.c', 'order.c')
