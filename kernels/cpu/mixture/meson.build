cpu_sources += files('mixture.c')
cpu_loop_sources += files('mixture-loops.c')
