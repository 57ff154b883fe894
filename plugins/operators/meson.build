plugin_sources += files('filter.c', 'map.c', 'recur.c', 'reduce.c', 'rolling.c', 'scan.c', 'sweepsrc.c')
