gst_app_dep = dependency('gstreamer-app-1.0', include_type: 'system')
executable('flow-example-stream', 'stream.c', dependencies: [api_dep, gst_app_dep])

# This one runs only on a real GPU.
if have_cuda and not get_option('tests').disabled() and get_option('b_sanitize') == 'none'
  gst_includes = []
  foreach flag : run_command('pkg-config', '--cflags-only-I', 'gstreamer-app-1.0', check: true).stdout().split()
    gst_includes += ['-isystem', flag.substring(2)]
  endforeach
  example_object = custom_target(input: 'device.cu', output: 'device.o', depend_files: api_header,
    command: [nvcc, '-arch=' + get_option('gpu_arch'), '-Xcompiler=-fPIC', gst_includes,
      '-I' + meson.project_source_root() / 'plugins/api', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  executable('flow-example-device', example_object, link_language: 'cpp',
    dependencies: [api_dep, gst_app_dep, cudart, dependency('threads')])
endif
