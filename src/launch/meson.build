sources += files(
  'args.c',
  'arguments.c',
  'balance.c',
  'image.c',
  'image_watch.c',
  'launch.c',
  'route.c',
  'shape.c',
  'signature.c',
  'split.c',
  'stream.c',
  'stream_plan.c',
  'whole.c',
)
kernels += files('whole.cl')
