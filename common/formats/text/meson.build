core_sources += files('assembler.c', 'dates.c', 'encoding.c', 'line-writer.c', 'notation.c', 'piece.c', 'rounds.c', 'short-strings.c',
  'tally.c')
