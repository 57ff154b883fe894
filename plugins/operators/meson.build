plugin_sources += files(
  'filter.c',
  'join.c',
  'map.c',
  'recur.c',
  'reduce.c',
  'rolling.c',
  'scan.c',
  'side-pad.c',
  'sweepsrc.c',
  'window.c',
  'zip.c',
)
