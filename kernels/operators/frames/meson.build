core_sources += files('across.c', 'convolve.c', 'filter-pass.c', 'frame.c', 'framer.c', 'layers.c', 'per-frame.c',
  'reuse.c', 'stencil.c', 'weights.c')
