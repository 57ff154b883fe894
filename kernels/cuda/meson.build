have_cuda = false
core_sources += files('disabled.c')
