api_header = files('gst/dataflow/dataflow.h')
api_include = include_directories('.')
api_map = meson.current_source_dir() / 'dataflow.map'
gstreamer_dep = gst_deps[0]

api = shared_library('gstdataflow-1.0', 'account.c', 'arguments.c', 'arrow-export.c', 'arrow-import.c', 'columns.c',
  'lease.c', 'mirror.c', 'pointers.c', 'wrapper.c',
  include_directories: api_include, dependencies: dataflow_dep,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete', '-Wl,--version-script=' + api_map], link_depends: api_map,
  version: '0.0.0', install: true, install_rpath: '$ORIGIN' / engine_folder)
api_dep = declare_dependency(link_with: api, include_directories: api_include, dependencies: gstreamer_dep)

install_headers(api_header, subdir: 'gstreamer-1.0/gst/dataflow')
# Naming the library itself would have Meson list the engine and all that it needs.
import('pkgconfig').generate(name: 'gst-dataflow', filebase: 'gstreamer-dataflow-1.0',
  description: 'Columns into and out of dataflow pipelines', requires: 'gstreamer-1.0', subdirs: 'gstreamer-1.0',
  libraries: ['-L${libdir}', '-lgstdataflow-1.0'], variables: 'pluginsdir=${libdir}/gstreamer-1.0')

# The scanner runs a program that links the library, which it cannot do with sanitisers.
scanner = find_program('g-ir-scanner', required: get_option('introspection'))
have_introspection = (scanner.found() and get_option('b_sanitize') == 'none'
  and dependency('gobject-introspection-1.0', required: get_option('introspection')).found())
summary('Introspection', have_introspection, bool_yn: true)
if have_introspection
  import('gnome').generate_gir(api, sources: api_header, namespace: 'GstDataflow', nsversion: '1.0',
    identifier_prefix: 'Flow', symbol_prefix: 'flow', header: 'gst/dataflow/dataflow.h', includes: 'Gst-1.0',
    export_packages: 'gstreamer-dataflow-1.0', dependencies: gstreamer_dep,
    extra_args: ['--quiet', '--warn-all'], fatal_warnings: get_option('werror'), install: true)
endif
