# Plain templates, because Meson's cmake module would make CMake a build dependency.
package_dir = get_option('libdir') / 'cmake' / 'svmx'

# The way from the package's folder back to the prefix, so that an installed tree can be moved.
to_prefix = '${CMAKE_CURRENT_LIST_DIR}'
foreach folder : package_dir.split('/')
  to_prefix = to_prefix / '..'
endforeach
if fs.is_absolute(package_dir)
  to_prefix = get_option('prefix')
endif

package = {
  'VERSION': meson.project_version(),
  'SERIES': header_version[0],
  'POINTER_SIZE': cc.sizeof('void *'),
  'INCLUDE_DIR': to_prefix / get_option('includedir'),
}
foreach name : ['svmx-config.cmake', 'svmx-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: package,
    install_dir: package_dir,
  )
endforeach
