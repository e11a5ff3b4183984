# It needs root and another build of PoCL, so it runs only when its suite is named.
if build_tools and build_examples
  test(
    'remote',
    find_program('servers.sh'),
    args: [svmx_check, random_update],
    protocol: 'tap',
    suite: 'remote',
    timeout: 1800,
  )
endif
