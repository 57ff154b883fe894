plugin_sources += files('filter.c', 'map.c', 'reduce.c', 'sweepsrc.c')
plugin_sources += files('side-pad.c', 'window.c')
plugin_sources += files('join.c', 'zip.c')
