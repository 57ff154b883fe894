plugin_sources += files('filter.c', 'map.c', 'reduce.c', 'sweepsrc.c')
