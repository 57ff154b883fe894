core_sources += files('batch.c', 'budget.c', 'device.c', 'dictionary.c', 'keeping.c', 'reducing.c', 'scanning.c',
  'stats.c', 'storage.c', 'store.c', 'view.c', 'workspace.c')
core_deps += dependency('libxxhash', include_type: 'system').partial_dependency(compile_args: true, includes: true)
