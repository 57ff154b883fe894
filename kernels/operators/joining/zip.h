/* The columns of several streams side by side, row by row, however each is cut.
 *
 * Batches whose predicates are the same are merged as graphs, and nothing is computed. Any other predicate is carried
 * out first, so that rows can be lined up by counting. */
#pragma once

#include "kernels/operators/joining/combiner.h"

G_BEGIN_DECLS

typedef struct {
  FlowFeed *feed;     /* outlasts the combiner */
  const char *prefix; /* put before the name of each of its columns */
  guint family;       /* inputs that descend from one stream have the same number */
} FlowZipInput;

/* Columns of one name and type in one family are kept once, and it is an error if their values ever differ. So is any
 * other clash of names. Unless `stops_at_shortest`, so are inputs of different lengths. */
FlowCombiner *flow_zip_new(const FlowZipInput *inputs, guint n_inputs, gboolean stops_at_shortest, GError **error);

G_END_DECLS
