core_sources += files('error.c', 'schema.c', 'type.c')
