core_sources += files('broadcast.c', 'clock.c', 'grid.c', 'ledger.c', 'panes.c', 'senders.c', 'sessions.c', 'shelf.c',
  'spread.c', 'values.c', 'window.c')
