executable('flow-benchmark', 'columns.c', 'driver.c', dependencies: dataflow_dep,
  build_by_default: not get_option('tests').disabled())
