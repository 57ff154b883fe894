plot_deps = [
  dependency('cairo', required: get_option('plot'), include_type: 'system'),
  dependency('gstreamer-video-1.0', version: '>= 1.22', required: get_option('plot'), include_type: 'system'),
]
have_plot = plot_deps[0].found() and plot_deps[1].found()
summary('flowplot', have_plot, bool_yn: true)
if not have_plot
  subdir_done()
endif

plot_plugin = shared_module('gstdataflowplot',
  'chart.c',
  'marks.c',
  'plot.c',
  'plugin.c',
  'points.c',
  'preroll.c',
  'scale.c',
  'screen.c',
  'series.c',
  'text.c',
  'ticks.c',
  # Otherwise a function of the same name in the library, or in an application, would be called in place of ours.
  gnu_symbol_visibility: 'hidden',
  dependencies: [dataflow_dep, plot_deps],
  install: true, install_dir: get_option('libdir') / 'gstreamer-1.0', install_rpath: '$ORIGIN/..')
