cpu_sources += files('sort.c', 'sorting.c')
