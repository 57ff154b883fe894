core_sources += files(
  'convert.c',
  'layout.c',
  'literal.c',
  'npy-header.c',
  'parser.c',
  'values.c',
  'writer.c',
)
