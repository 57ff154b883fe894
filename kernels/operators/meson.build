core_sources += files(
  'aggregates.c',
  'axis.c',
  'devices.c',
  'groups.c',
  'keys.c',
  'map.c',
  'projection.c',
  'records.c',
  'reduce.c',
  'string-tables.c',
  'sweep.c',
  'vocabulary.c',
)
