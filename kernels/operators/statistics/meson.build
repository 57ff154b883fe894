core_sources += files('bins.c', 'counts.c', 'fraction.c', 'histogram.c', 'quantiles.c', 'samples.c', 'selection.c', 'tally.c')
