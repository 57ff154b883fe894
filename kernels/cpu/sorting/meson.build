cpu_sources += files('capacity.c', 'digest.c', 'items.c', 'order.c', 'sort.c', 'sorting.c', 'values.c')
