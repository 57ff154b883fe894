core_sources += files('broadcast.c', 'concatenate.c', 'feed.c', 'join-keys.c', 'join-table.c', 'join.c', 'overlay.c',
  'recoder.c', 'zip.c')
