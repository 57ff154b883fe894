core_sources += files('devices.c')
core_sources += files('aggregates.c', 'groups.c', 'keys.c', 'records.c', 'reduce.c', 'vocabulary.c')
