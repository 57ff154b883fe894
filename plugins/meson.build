plugin = shared_module('gstdataflow', 'plugin.c', plugin_sources,
  dependencies: dataflow_dep,
  install: true, install_dir: get_option('libdir') / 'gstreamer-1.0', install_rpath: '$ORIGIN/..')
plugin_directory = meson.current_build_dir()
subdir('plot')
