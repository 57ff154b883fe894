/* Where records wait while they are many and batches are short, so that a batch need not work on them all.
 *
 * An operator works on a table as a whole, which is quickest while its batches are about as long. Once it has wasted
 * as much on that as shelving would cost, it moves the table here, and from then on takes back only what a batch needs.
 * A record costs about the logarithm of their number. The shelf lies on the host, where a search costs no wait.
 *
 * Records start with the ledger's head and then a key. These functions leave a workspace on the stream that it had. */
#pragma once

#include "kernels/operators/windows/ledger.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_SHELF_BY_FIRST = 1 << 0, /* for flow_shelf_take_before(), which looks at FIRST */
  FLOW_SHELF_BY_LAST = 1 << 1,  /* or at LAST */
  FLOW_SHELF_BY_KEY = 1 << 2,   /* for flow_shelf_take_touching(). Within a run and key, FIRST rises with LAST. */
} FlowShelfOrders;

/* Starts as zeros but for the first five. */
typedef struct {
  const FlowLedger *ledger;
  FlowShelfOrders orders;
  guint n_words;
  FlowReduction repeats; /* how records are combined, with the head in its key; zeros if they are not */
  gboolean is_for_scans; /* the table that it relieves is only read at each step, and not sorted */

  /* The rest is private. */
  GPtrArray *piles;
  gint64 rows;
  gint64 waste; /* in records that were worked on for nothing */
} FlowShelf;

static inline gboolean flow_shelf_is_empty(const FlowShelf *shelf) {
  return shelf->rows == 0;
}

/* Notes that a table of `held` records was worked on for the sake of `used` rows or results. Returns whether it should
 * now be shelved. */
gboolean flow_shelf_is_wanted(FlowShelf *shelf, gint64 held, gint64 used);
void flow_shelf_put(FlowShelf *shelf, FlowWorkspace *work, const FlowArrays *table);

/* These remove records, and give them as a dense table on the host, in no order. */

FlowArrays *flow_shelf_take_all(FlowShelf *shelf, FlowWorkspace *work);
FlowArrays *flow_shelf_take_before(FlowShelf *shelf, FlowWorkspace *work, FlowFrontier target);
/* At least those that share their run, their key and a number with some row that is kept. */
FlowArrays *flow_shelf_take_touching(FlowShelf *shelf, FlowWorkspace *work, gint64 rows, FlowRef kept,
                                     const FlowRef head[FLOW_HEAD_WORDS], const FlowRef *key);

void flow_shelf_clear(FlowShelf *shelf);

G_END_DECLS
