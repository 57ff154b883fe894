plugin_sources += files(
  'easel.c',
  'formats.c',
  'frame-pool.c',
  'frommedia.c',
  'intake.c',
  'lateness.c',
  'offer.c',
  'schedule.c',
  'tomedia.c',
)
