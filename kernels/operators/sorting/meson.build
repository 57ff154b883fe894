core_sources += files('arrange.c', 'bounds.c', 'collation.c', 'criteria.c', 'directions.c', 'haul.c', 'hoard.c',
  'pile.c', 'runs.c', 'seating.c', 'segment-search.c', 'segments.c', 'sort.c', 'values.c', 'words.c')
