/* Goes through a batch in pieces of a bounded number of rows. Cutting computes and copies nothing. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* A deferred batch may have more rows than any memory could store. One longer than FLOW_LONG_BATCH_ROWS is stored
 * FLOW_PIECE_ROWS at a time. */
#define FLOW_LONG_BATCH_ROWS (G_GINT64_CONSTANT(1) << 26)
#define FLOW_PIECE_ROWS (G_GINT64_CONSTANT(1) << 22)

typedef struct {
  FlowBatch *batch; /* borrowed */
  gint64 piece_rows;
  gint64 done;
} FlowCutter;

/* A new reference to the next piece, or NULL after the last. */
static inline FlowBatch *flow_cutter_next(FlowCutter *cutter) {
  gint64 first = cutter->done;
  gint64 rows = MIN(cutter->batch->view.rows - first, cutter->piece_rows);
  if (rows == 0)
    return NULL;
  cutter->done += rows;
  return rows == cutter->batch->view.rows ? flow_batch_ref(cutter->batch)
                                          : flow_batch_slice(cutter->batch, first, rows);
}

G_END_DECLS
