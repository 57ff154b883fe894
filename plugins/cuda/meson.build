gst_cuda_dep = dependency('gstreamer-cuda-1.0', include_type: 'system',
  required: get_option('gstcuda').require(have_cuda, error_message: 'CUDAMemory needs the CUDA back end'))
summary('CUDAMemory', gst_cuda_dep.found(), bool_yn: true)
if gst_cuda_dep.found()
  plugins += shared_module('gstdataflowcuda', 'plugin.c',
    gnu_symbol_visibility: 'hidden',
    dependencies: [dataflow_dep, gst_cuda_dep, cuda_dep, cc.find_library('dl', required: false)],
    kwargs: plugin_install)
endif
