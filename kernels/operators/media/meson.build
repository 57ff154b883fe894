core_sources += files('layout.c', 'pack.c', 'unpack.c')
