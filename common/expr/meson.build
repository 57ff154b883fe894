core_sources += files('builder.c', 'graph.c', 'operations.c', 'range.c')
