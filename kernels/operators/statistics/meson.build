core_sources += files('bins.c', 'fraction.c', 'histogram.c', 'quantiles.c', 'samples.c', 'selection.c', 'steps.c', 'tally.c')
