cpu_sources += files('counting.c')
