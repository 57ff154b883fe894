# Elements that only tests use. They are never installed.
shared_module('gstdataflowtest', 'cut.c', dependencies: dataflow_dep,
  build_by_default: not get_option('tests').disabled())
shared_module('gsttracerkeeper', 'tracer-keeper.c', dependencies: gst_deps,
  build_by_default: get_option('b_sanitize') != 'none')
if have_nvtx
  shared_module('range-recorder', 'range-recorder.c', name_prefix: '', name_suffix: 'nvtx', dependencies: cuda_dep,
    build_by_default: not get_option('tests').disabled())
endif
