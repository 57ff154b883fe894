cairo_dep = dependency('cairo', required: get_option('plot'), include_type: 'system')
summary('flowplot', cairo_dep.found(), bool_yn: true)
if not cairo_dep.found()
  subdir_done()
endif

plugins += shared_module('gstdataflowplot',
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
  dependencies: [dataflow_dep, cairo_dep],
  kwargs: plugin_install)
