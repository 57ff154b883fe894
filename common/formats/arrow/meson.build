core_sources += files('cells.c', 'chunk.c', 'column.c', 'field.c')
