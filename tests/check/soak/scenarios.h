/* The pipelines that are soaked. Between them they hold every element of the project. */
#pragma once

#include <glib.h>

typedef enum {
  SOAK_CANNOT_SEEK = 1 << 0, /* so only a restart gives its stream again */
  SOAK_PULLS = 1 << 1,       /* so its source takes no flush either */
  SOAK_FREE_TIMES = 1 << 2,  /* its buffers' timestamps depend on timing */
  SOAK_FREE_ROWS = 1 << 3,   /* and so do its rows, which are not compared */
  SOAK_NEEDS_GPU = 1 << 4,
  SOAK_PRINTS = 1 << 5,
  SOAK_STOPS_NOISILY = 1 << 6, /* it has a tee or a capsfilter, which may complain of being stopped */
  SOAK_MANY_KERNELS = 1 << 7,  /* so the emulator takes it only if seeds are chosen */
} SoakTraits;

typedef struct {
  const char *name;
  /* It runs in a folder that has input.csv and kernel.cu, and what it writes to `output` there is compared. An element
   * named `edited` has its `expr` and `params` changed while it plays. */
  const char *pipeline;
  SoakTraits traits;
  const char *plugin; /* an optional one that it needs, or NULL */
} SoakScenario;

extern const SoakScenario soak_scenarios[];
extern const guint soak_n_scenarios;
