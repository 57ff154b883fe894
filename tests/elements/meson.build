# Elements and programs that only pipeline tests use. They are never installed.
shared_module('gstdataflowtest', 'cut.c', dependencies: dataflow_dep,
  build_by_default: not get_option('tests').disabled())
shared_module('gsttracerkeeper', 'tracer-keeper.c', dependencies: gst_deps,
  build_by_default: get_option('b_sanitize') != 'none')
if get_option('b_sanitize') == 'thread'
  shared_module('thread-annotations', 'thread-annotations.c', name_prefix: '', name_suffix: 'preload',
    dependencies: gst_deps, c_args: '-fno-sanitize=thread', link_args: '-fno-sanitize=thread')
endif
if have_nvtx
  shared_module('range-recorder', 'range-recorder.c', name_prefix: '', name_suffix: 'nvtx', dependencies: cuda_dep,
    build_by_default: not get_option('tests').disabled())
endif
if mpi_dep.found()
  executable('flow-mpi-application', 'mpi-application.c', have_cuda ? 'cuda-aware-mpi.c' : [], export_dynamic: true,
    dependencies: [dataflow_dep, mpi_dep, have_cuda ? cuda_dep : []],
    build_by_default: not get_option('tests').disabled())
endif
