# It builds an old commit, so it runs only when its suite is named.
test(
  'old-examples',
  find_program('examples.sh'),
  args: svmx_lib.get_shared_lib(),
  protocol: 'tap',
  suite: 'compat',
  timeout: 3600,
)
