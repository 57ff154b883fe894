/* Sort keys packed into as few bits as their ranges allow, and the order of rows by them. Unlike a FlowKeyLayout's,
 * these words compare only with others from the same call. */
#pragma once

#include "common/batch/sorting.h"

G_BEGIN_DECLS

/* Of any type but string. Nulls come last either way. */
typedef struct {
  FlowTerm term;
  gboolean descends;
} FlowSortKey;

/* At least one, as FlowSortWords describes them. */
typedef struct {
  guint count;
  FlowRef *refs;
  guint *bits;
} FlowWords;

/* A u64 with the value of an integer that is known to be from 0 to `most`, and a range that says about as much. */
FlowRef flow_build_at_most(FlowBuilder *builder, FlowRef value, guint64 most);

/* Replaces keys by narrower ones of the same order, if the rows are enough to repay looking at them. It may wait. */
void flow_work_narrow(FlowWorkspace *work, gint64 rows, FlowSortKey *keys, guint count);
FlowWords flow_work_pack(FlowWorkspace *work, const FlowSortKey *keys, guint count);
/* Fills an empty view with the words and then the other roots, for a sort primitive. */
FlowSortWords flow_work_view_words(FlowWorkspace *work, gint64 rows, FlowWords words, const FlowRef *others,
                                   guint n_others, FlowView *view);
/* One array of u32s, which lists the rows in the stable order of the words. */
const FlowArrays *flow_work_order_words(FlowWorkspace *work, gint64 rows, FlowWords packed);

static inline const FlowArrays *flow_work_order(FlowWorkspace *work, gint64 rows, const FlowSortKey *keys,
                                                guint count) {
  return flow_work_order_words(work, rows, flow_work_pack(work, keys, count));
}

G_END_DECLS
