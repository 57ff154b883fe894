cpu_sources += files('counting.c', 'word-set.c')
