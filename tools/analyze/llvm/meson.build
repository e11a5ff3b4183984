# Finds an LLVM that has its C headers, its shared library and its own clang. Meson's own search needs a C++
# compiler, and would take one that lacks clang.
llvm_dep = dependency('', required: false)
llvm_configs = ['llvm-config']
foreach age : range(17)
  llvm_configs += 'llvm-config-@0@'.format(30 - age)
endforeach
if get_option('llvm_config') != ''
  llvm_configs = [get_option('llvm_config')]
endif

foreach name : features['analyzer'].allowed() ? llvm_configs : []
  llvm_config = find_program(name, required: false, version: '>= 14')
  if not llvm_config.found()
    continue
  endif
  folders = run_command(llvm_config, '--bindir', '--includedir', '--libdir', check: true).stdout().split('\n')
  libraries = run_command(llvm_config, '--link-shared', '--libs', check: false)
  clang = find_program(folders[0] / 'clang', required: false)
  if clang.found() and libraries.returncode() == 0 and fs.exists(folders[1] / 'llvm-c/Core.h')
    # Debian's folder has only links to the system's library, and a package must not name it.
    library = 'lib@0@.so'.format(libraries.stdout().split()[0].substring(2))
    usual = run_command(cc.cmd_array(), '-print-file-name=' + library, check: false).stdout().strip()
    llvm_rpath = usual != '' and fs.is_samepath(usual, folders[2] / library) ? '' : folders[2]
    llvm_dep = declare_dependency(
      compile_args: ['-idirafter', folders[1]],
      link_args: ['-L' + folders[2], libraries.stdout().split()],
    )
    break
  endif
endforeach
features['analyzer'].require(llvm_dep.found(), error_message: 'it needs clang, and the LLVM of the same version')
