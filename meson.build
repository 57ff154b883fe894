project('gst-dataflow', 'c', 'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')

# Contraction would let fusion change results. Nothing reads errno or floating-point flags after arithmetic.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fno-semantic-interposition',
  '-D_GNU_SOURCE', '-DFLOW_VERSION="@0@"'.format(meson.project_version()), language: ['c', 'cpp'])

root_include = include_directories('.')
glib_deps = [
  dependency('glib-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('gmodule-no-export-2.0', include_type: 'system'),
  dependency('threads'),
  cc.find_library('m'),
]
gst_deps = [
  dependency('gstreamer-1.0', version: '>= 1.22', include_type: 'system'),
  dependency('gstreamer-base-1.0', version: '>= 1.22', include_type: 'system'),
  dependency('gstreamer-video-1.0', version: '>= 1.22', include_type: 'system'),
  dependency('gstreamer-audio-1.0', version: '>= 1.22', include_type: 'system'),
]

# The plugins and the C API share the engine. It has no stable interface, so it is installed off the linker's path.
engine_folder = 'gst-dataflow-1.0'
engine_install_dir = get_option('libdir') / engine_folder
engine_rpaths = {}
doc_install_dir = get_option('datadir') / 'doc' / meson.project_name()

# Each folder adds to these. `core` is what knows GLib but not GStreamer.
core_sources = []
core_deps = glib_deps
core_libraries = []
base_sources = []
plugin_sources = []
install_notes = []

subdir('common/types')
subdir('common/expr')
subdir('common/batch')
subdir('common/formats')
common_sources = core_sources
common_deps = core_deps
subdir('kernels/cpu')
subdir('kernels/cuda')
subdir('kernels/operators')
subdir('plugins/base')
subdir('plugins/io')
subdir('plugins/media')
subdir('plugins/operators')

core = static_library('flowcore', core_sources,
  include_directories: root_include, dependencies: core_deps, link_whole: core_libraries, pic: true)
engine_map = meson.current_source_dir() / 'plugins/base/engine.map'
engine = shared_library('gstdataflow-engine-' + meson.project_version(), base_sources,
  include_directories: root_include, dependencies: core_deps + gst_deps, link_whole: core,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete', '-Wl,--version-script=' + engine_map],
  link_depends: engine_map, install: true, install_dir: engine_install_dir, kwargs: engine_rpaths)
dataflow_dep = declare_dependency(link_with: engine, include_directories: root_include,
  dependencies: glib_deps + gst_deps)

subdir('plugins')
subdir('plugins/api')
subdir('pipelines/embedding')
subdir('tests/emulator')
subdir('tests/fuzz')
subdir('tests/check')
subdir('tests/benchmarks')
subdir('tests/elements')

# Laid out as in the checkout, so that their links and commands hold.
install_data('README.md', 'COPYING', install_dir: doc_install_dir)
install_subdir('docs', install_dir: doc_install_dir)
install_subdir('pipelines', install_dir: doc_install_dir, exclude_files: ['run', 'embedding/meson.build'])

libdir = get_option('prefix') / get_option('libdir')
if libdir / 'gstreamer-1.0' != gst_deps[0].get_variable(pkgconfig: 'pluginsdir')
  environment_dir = get_option('prefix') / get_option('datadir') / meson.project_name()
  configure_file(input: 'tools/environment.sh.in', output: 'environment.sh', configuration: {'LIBDIR': libdir},
    install_dir: environment_dir)
  install_notes += ('GStreamer does not search this prefix. Add to your shell profile: . '
    + environment_dir / 'environment.sh')
endif
foreach note : install_notes
  # Meson hides what a script prints, but shows its command.
  meson.add_install_script(find_program('echo'), note)
endforeach

summary('CUDA back end', have_cuda, bool_yn: true)
