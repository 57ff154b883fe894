core_sources += files('frame.c', 'framer.c', 'per-frame.c')
