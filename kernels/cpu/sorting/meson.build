cpu_sources += files('digest.c', 'items.c', 'order.c', 'sort.c', 'sorting.c', 'values.c')
