core_sources += files('arrange.c', 'bounds.c', 'collation.c', 'criteria.c', 'directions.c', 'hoard.c', 'pile.c',
  'runs.c', 'segments.c', 'sort.c', 'values.c', 'words.c')
