plugin_sources += files(
  'csvdec.c',
  'csvenc.c',
  'filesink.c',
  'filesrc.c',
  'message.c',
  'options.c',
  'print.c',
  'writersink.c',
)
