mpi_dep = dependency('ompi-c', version: '>= 4', required: get_option('mpi'), include_type: 'system')
summary('flowexchange', mpi_dep.found(), bool_yn: true)
if not mpi_dep.found()
  subdir_done()
endif

plugins += shared_module('gstdataflowmpi',
  'channel.c',
  'courier.c',
  'deadlock.c',
  'delivery.c',
  'depot.c',
  'dispatch.c',
  'exchange.c',
  'notices.c',
  'plugin.c',
  'wire.c',
  'world.c',
  gnu_symbol_visibility: 'hidden',
  # It leaves a handler for the process's exit.
  link_args: '-Wl,-z,nodelete',
  dependencies: [dataflow_dep, mpi_dep, cc.find_library('dl', required: false)],
  kwargs: plugin_install)
