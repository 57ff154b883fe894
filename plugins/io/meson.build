plugin_sources += files(
  'csvdec.c',
  'csvenc.c',
  'destination.c',
  'filesink.c',
  'filesrc.c',
  'location.c',
  'options.c',
  'print.c',
  'writersink.c',
)
