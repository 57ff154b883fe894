/* For a sort with a limit of k: the k-th row of each key that has so many. No row that comes after it can be kept. */
#pragma once

#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

/* Starts as zeros but for the first two. */
typedef struct {
  const FlowCriteria *criteria;
  guint first_key; /* those of `by` before it are not looked at */

  FlowArrays *table; /* by rising key: its words, then a value and a validity for each other key; NULL if it is empty */
  FlowCollation collations[FLOW_SORT_MOST_KEYS];
} FlowSortBounds;

/* From rows that have been sorted, key after key, and limited. With keys, it waits for their number. */
gboolean flow_sort_bounds_set(FlowSortBounds *bounds, const FlowBatch *best, FlowStream *stream, GError **error);
/* Whether each row of the batch passes its predicate, and has no bound, comes before it, or ties with it where
 * `ties_pass`. */
FlowRef flow_sort_bounds_admit(FlowSortBounds *bounds, FlowWorkspace *work, const FlowBatch *batch, gboolean ties_pass);
/* Forgets the rows. */
void flow_sort_bounds_empty(FlowSortBounds *bounds);
void flow_sort_bounds_clear(FlowSortBounds *bounds);

G_END_DECLS
