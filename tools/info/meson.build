svmx_info = executable('svmx-info', 'main.c', 'probe.c', dependencies: tool_dep, install: true)
install_man('svmx-info.1')
