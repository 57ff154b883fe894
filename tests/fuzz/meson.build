fuzz_sources = files('expression.c', 'format.c', 'settings.c', 'tables.c', 'targets.c')

# tests/fuzz/run sets this option, and the compiler and its sanitisers.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('flow-fuzz', fuzz_sources, common_sources,
    '../../kernels/operators/mixture/model.c', '../../kernels/operators/mixture/model-file.c',
    include_directories: root_include, dependencies: common_deps, link_args: '-fsanitize=fuzzer')
endif
