/* The vector loops of a mixture, compiled once for each instruction set. They work on a patch of a block's rows. */
#pragma once

#include "common/batch/gaussians.h"
#include "kernels/cpu/loops.h"

G_BEGIN_DECLS

/* Few enough that their whitened values stay in the first-level cache, and that f32 may add them. */
enum { FLOW_PATCH_ROWS = 256 };

/* One thread's work on some rows. Its arrays have FLOW_PATCH_ROWS values of the shape's type for each column or
 * component, and are aligned to a cache line. */
typedef struct {
  FlowMixtureShape shape;
  const guint8 *tables;
  const FlowLoops *loops;

  /* Left by `score`. */
  gsize rows;
  gsize usable, unusable;
  void *points;
  void *parts; /* each component's density, over the greatest of them */
  void *scale; /* 1 over the sum of those; 0 for a row that is not usable */
  void *log_densities;
  flow_i32 components[FLOW_PATCH_ROWS];

  void *centred, *whitened; /* scratch, for each column */
} FlowPatch;

typedef struct {
  /* Scores `rows` rows from `first` of a block's roots. */
  void (*score)(FlowPatch *patch, const FlowVector *roots, gsize first, gsize rows);
  /* Adds the rows that were last scored to every component's sums, but the two that all have in common. Returns the
   * sum of their log densities. */
  double (*add)(FlowPatch *patch, double *sums);
} FlowPatchLoops;

typedef struct {
  FlowPatchLoops f32, f64;
} FlowMixtureLoops;

extern const FlowMixtureLoops flow_mixture_loops_baseline, flow_mixture_loops_avx2, flow_mixture_loops_avx512;

G_END_DECLS
