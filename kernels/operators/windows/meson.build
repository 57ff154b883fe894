core_sources += files('broadcast.c', 'clock.c', 'grid.c', 'ledger.c', 'panes.c', 'sessions.c', 'spread.c', 'window.c')
