sources += files(
  'args.c',
  'balance.c',
  'dispatch.c',
  'image.c',
  'image_watch.c',
  'launch.c',
  'parse.c',
  'partition.c',
  'range.c',
  'shape.c',
  'split.c',
  'stream.c',
  'stream_plan.c',
  'validate.c',
  'values.c',
  'whole.c',
)
kernels += files('whole.cl')
