core_sources += files(
  'aligned.c',
  'appender.c',
  'csv-header.c',
  'csv-parser.c',
  'csv-scanner.c',
  'csv-table.c',
  'csv-writer.c',
  'escape.c',
  'format.c',
  'guess.c',
  'matrix.c',
  'reader.c',
)
