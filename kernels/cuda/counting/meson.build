cuda_sources += files('counting.c')
