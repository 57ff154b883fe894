core_sources += files('batch.c', 'device.c', 'dictionary.c', 'stats.c', 'storage.c', 'store.c', 'view.c')
