cuda_sources += files('mixture.c')
