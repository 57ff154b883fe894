meson.get_compiler('cpp').has_header('fast_float/fast_float.h', required: true)

core_sources += files('digits.cpp', 'error.c', 'job.c', 'schema.c', 'shard.c', 'stack.c', 'suggest.c', 'text.c',
  'timestamp.c', 'type.c')
