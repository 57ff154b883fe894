core_sources += files('devices.c')
