core_deps += dependency('zlib', include_type: 'system')
core_sources += files(
  'aligned.c',
  'destination.c',
  'escape.c',
  'feed.c',
  'file.c',
  'format.c',
  'gzip.c',
  'input.c',
  'keep.c',
  'layers.c',
  'location.c',
  'matrix.c',
  'naming.c',
  'reader.c',
  'sharding.c',
  'sources.c',
  'spool.c',
)

subdir('arrow')
subdir('binary')
subdir('csv')
subdir('json')

subdir('text')
