core_sources += files('batch.c', 'device.c', 'dictionary.c', 'reducing.c', 'scanning.c', 'stats.c', 'storage.c',
  'store.c', 'view.c', 'workspace.c')
core_deps += dependency('libxxhash', include_type: 'system').partial_dependency(compile_args: true, includes: true)
