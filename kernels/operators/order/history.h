/* The rows of earlier batches that are still within reach.
 *
 * They lie in a few *layers*, each sorted by group and position, and each several times as long as the next newer one.
 * So a short batch is not made to copy a long window. An entry has the folds of the rows of its layer from itself to
 * the end of its bucket. */
#pragma once

#include "kernels/operators/order/timeline.h"

G_BEGIN_DECLS

/* The arrays of a layer. */
enum { FLOW_ENTRY_GROUP, FLOW_ENTRY_POSITION, FLOW_ENTRY_WORDS };

typedef struct {
  const FlowReduction *reduction; /* with no key */
  GPtrArray *layers;              /* of FlowArrays, oldest first */
} FlowHistory;

void flow_history_init(FlowHistory *history, const FlowReduction *reduction);
/* It need not have been initialised. */
void flow_history_clear(FlowHistory *history);
void flow_history_forget(FlowHistory *history);
/* For a keeper. */
void flow_history_list(FlowHistory *history, guint word, GArray *held);

/* Asks for the rows of a group from a position to the end of a bucket. That is the one before `end_bucket`, and no row
 * from the position on may lie in an earlier one. */
typedef struct {
  FlowRef group, from, end_bucket;
} FlowRecall;

/* Stores the words of those rows' folds, for each of `rows` rows. `present`, which may be NULL, is one more layer. */
FlowArrays *flow_history_recall(const FlowHistory *history, FlowWorkspace *work, const FlowMoments *moments,
                                gint64 rows, const FlowArrays *present, const FlowRecall *recall);

/* The index, among these rows, at which flow_history_add() needs its entry's words. */
FlowRef flow_history_index(FlowWorkspace *work, const FlowMoments *moments);
/* Takes in the rows, and drops what is out of reach. Unless they are dense, it waits. */
void flow_history_add(FlowHistory *history, FlowWorkspace *work, const FlowMoments *moments, FlowRef index,
                      const FlowRef *words);

G_END_DECLS
