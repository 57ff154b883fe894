arrow_deps = []
arrow_libraries = []
if get_option('arrow').allowed()
  arrow_dep = dependency('arrow', version: '>= 20', method: 'pkg-config', required: false, include_type: 'system')
  parquet_dep = dependency('parquet', method: 'pkg-config', required: false, include_type: 'system')
  if arrow_dep.found() and parquet_dep.found()
    arrow_deps = [arrow_dep, parquet_dep]
    arrow_folder = arrow_dep.get_variable('libdir')
  else
    # PyArrow's libraries have only their versioned names, and no files for pkg-config.
    find_pyarrow = files('../../tools/find-pyarrow.sh')
    arrow_libraries = run_command(find_pyarrow, check: false).stdout().strip().split('\n')
    if arrow_libraries.length() == 2
      arrow_folder = import('fs').parent(arrow_libraries[0])
      arrow_deps = [declare_dependency(compile_args: '-isystem' + arrow_folder / 'include', link_args: arrow_libraries)]
    endif
  endif
endif

have_arrow = get_option('arrow').require(arrow_deps.length() > 0,
  error_message: 'install Arrow C++ and Parquet where pkg-config finds them, or PyArrow for python3').allowed()
summary('Arrow and Parquet', have_arrow, bool_yn: true)
if not have_arrow
  subdir_done()
endif

arrow_install = plugin_install
if arrow_libraries.length() > 0
  # PyArrow may be upgraded, or deleted with the checkout, so the installation gets its own copy.
  install_data(arrow_libraries, install_dir: engine_install_dir)
  arrow_notices = run_command(find_pyarrow, '--notices', check: true).stdout().strip()
  if arrow_notices != ''
    install_data(arrow_notices.split('\n'), install_dir: doc_install_dir / 'apache-arrow')
  endif
elif (arrow_folder.startswith(meson.project_source_root() + '/')
    or arrow_folder.startswith(meson.project_build_root() + '/'))
  # Such a library needs many others beside it, so it cannot be copied.
  arrow_install += {'install': false}
  install_notes += ('The plugin for Arrow and Parquet is NOT installed, because its library is in ' + arrow_folder
    + ', which goes with the checkout. Build with one from elsewhere, or with PyArrow.')
elif not arrow_folder.startswith('/usr/lib')
  arrow_install += {'install_rpath': plugin_install['install_rpath'] + ':' + arrow_folder}
endif

plugins += shared_module('gstdataflowarrow',
  'fields.c',
  'footer.c',
  'ipc-source.cpp',
  'parquet-source.cpp',
  'parser.c',
  'plugin.c',
  'sink.cpp',
  'source.cpp',
  'table.c',
  'writer.c',
  # Arrow's headers need C++20.
  override_options: ['cpp_std=c++20'],
  gnu_symbol_visibility: 'inlineshidden',
  dependencies: [dataflow_dep, arrow_deps],
  # The library keeps the codec, and batches keep Arrow's buffers, for as long as they like.
  link_args: cc.get_supported_link_arguments('-Wl,-z,nodelete'),
  build_rpath: arrow_folder,
  kwargs: arrow_install)
