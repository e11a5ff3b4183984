test_sources += files('layout.c')

test('symbols', find_program('symbols.sh'), args: [svmx_lib.get_shared_lib(), svmx_lib.get_static_lib()], suite: 'abi')
test('diagnostics', find_program('diagnostics.sh'), protocol: 'tap', suite: 'abi', timeout: 120)
