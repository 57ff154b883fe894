/* Decides, from a sample of a keyed reduction's records, whether its keys lie close enough together for a dense table,
 * and lays that out. */
#pragma once

#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/recipe.h"

G_BEGIN_DECLS

enum { FLOW_DENSE_SAMPLE_RECORDS = 1 << 14 };

typedef struct {
  FlowDense table;      /* with no states yet */
  guint count_fold;     /* the one that counts rows, and so tells which cells are in use */
  gint paired_word;     /* of a cell: a sum that is added together with the count; or -1 */
  gboolean suits_block; /* a copy fits in shared memory, and no key is so common that threads would queue for it */
} FlowDensePlan;

typedef struct {
  const guint64 *words;
  gint64 count; /* of these records; at least one */
  gint64 total; /* of all the table's */
} FlowDenseSample;

/* Fills in what the cells would hold. FALSE if the folds of this keyed reduce cannot go into a dense table. */
gboolean flow_dense_plan_folds(FlowDensePlan *plan, const FlowRecipe *recipe);
/* Whether the recipe has the same folds as the one that the plan was made for. */
gboolean flow_dense_plan_serves(const FlowDensePlan *plan, const FlowRecipe *recipe);
/* Fills in the rest. FALSE if the table would take more than `most_bytes`, or be mostly empty and no bitmap. */
gboolean flow_dense_plan_keys(FlowDensePlan *plan, const FlowReduction *reduction, const FlowDenseSample *sample,
                              gsize most_bytes, gsize shared_bytes);

/* So it is for a reduction with no folds. */
static inline gboolean flow_dense_is_bitmap(const FlowDense *table) {
  return table->held_words == 0;
}

static inline gsize flow_dense_bytes(const FlowDense *table) {
  if (flow_dense_is_bitmap(table))
    return (1 + ((gsize)table->cells + 63) / 64) * sizeof(guint64);
  return (gsize)table->cells * (gsize)__builtin_popcount(table->held_words) * sizeof(guint64);
}

G_END_DECLS
