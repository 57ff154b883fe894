# Each name is a program, test-NAME.c.
check_programs = [
  'api',
  'api-arrow',
  'api-pools',
  'base',
  'binary',
  'chains',
  'csv-forms',
  'csvdec',
  'csvenc',
  'device-cpu',
  'device-evaluate',
  'device-operations',
  'device-order',
  'device-reduce',
  'device-sort',
  'exchange',
  'expressions',
  'files',
  'jsondec',
  'junction',
  'kernel',
  'lifetime',
  'live',
  'live-load',
  'media',
  'message',
  'mixture',
  'operators',
  'print',
  'relinking',
  'soak',
  'stateful',
  'window',
]
check_programs += have_cuda ? ['api-failures', 'api-gpu', 'exhaustion'] : []
# What the programs share.
check_sources = [
  'application.c',
  'decoding.c',
  'device-rig.c',
  'gauges.c',
  'helpers.c',
  'soak/abuse.c',
  'soak/journal.c',
  'soak/rig.c',
  'soak/scenarios.c',
  'soak/source.c',
]
check_sources += have_cuda ? 'gpu-gauges.c' : 'no-gpu-gauges.c'

gst_check_dep = dependency('gstreamer-check-1.0', required: get_option('tests'), include_type: 'system')
if not gst_check_dep.found()
  subdir_done()
endif

check_deps = [dataflow_dep, api_dep, gst_check_dep, have_cuda ? cuda_dep : []]
check_helpers = static_library('helpers', check_sources, dependencies: check_deps)

check_environment = environment({
  # CUDA does not survive the fork with which gst-check would begin each test.
  'CK_FORK': 'no',
  'GST_PLUGIN_PATH_1_0': plugin_directory,
  'GST_PLUGIN_LOADING_WHITELIST': 'gstreamer:gst-plugins-base:gst-dataflow',
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
})

foreach name : check_programs
  program = executable('test-' + name, 'test-' + name + '.c', link_with: check_helpers, dependencies: check_deps)
  test(name, program, env: check_environment, depends: plugins, timeout: 600, is_parallel: name != 'exhaustion')
endforeach

test('fuzz-cpu', executable('test-fuzz-cpu', 'test-fuzz-cpu.c', fuzz_sources,
  c_args: '-DFLOW_SOURCE_ROOT="@0@"'.format(meson.project_source_root()), dependencies: dataflow_dep))
