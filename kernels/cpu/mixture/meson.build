cpu_sources += files('mixture.c')
