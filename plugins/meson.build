plugin_install = {
  'install': true,
  'install_dir': get_option('libdir') / 'gstreamer-1.0',
  'install_rpath': '$ORIGIN/..' / engine_folder,
}
plugins = [shared_module('gstdataflow', 'plugin.c', plugin_sources, dependencies: dataflow_dep, kwargs: plugin_install)]
plugin_directory = meson.current_build_dir()

# These are optional, and add to `plugins`.
subdir('arrow')
subdir('cuda')
subdir('mpi')
subdir('plot')
alias_target('all-plugins', plugins)
