# Elements that only tests use. They are never installed.
shared_module('gstdataflowtest', 'cut.c', dependencies: dataflow_dep,
  build_by_default: not get_option('tests').disabled())
