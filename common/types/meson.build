meson.get_compiler('cpp').has_header('fast_float/fast_float.h', required: true)

core_sources += files('digits.cpp', 'error.c', 'schema.c', 'suggest.c', 'text.c', 'timestamp.c', 'type.c')
