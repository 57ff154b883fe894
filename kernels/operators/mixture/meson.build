core_sources += files('features.c', 'fit.c', 'mixture.c', 'model-file.c', 'model.c', 'offline.c', 'online.c', 'points.c',
  'seeding.c')
