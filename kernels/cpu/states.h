/* Folding rows, and other records, into the states of a reduction's records. */
#pragma once

#include "kernels/cpu/pass.h"

G_BEGIN_DECLS

/* A block of a view that is being added to a reducer. */
typedef struct {
  const FlowReduction *reduction;
  const FlowGraph *graph;
  const FlowBlock *block;
  gint64 ordinal; /* of the block's first row */
} FlowFolding;

/* Folds every row that passes the predicate into one record, with vector loops. */
void flow_states_fold_block(const FlowFolding *folding, flow_u64 *record);
/* Folds row `rows[i]` of the block into `records[i]`. */
void flow_states_fold_rows(const FlowFolding *folding, const guint32 *rows, flow_u64 *const *records, gsize count);
/* Combines the states of `others[i]` into `records[i]`. */
void flow_states_combine(const FlowReduction *reduction, flow_u64 *const *records, const flow_u64 *const *others,
                         gsize count);

G_END_DECLS
