/* Tumbling and sliding windows. A pane is the rows of one key that belong to the same open windows.
 *
 * Rows go into a keyed reducer, in the kernel that computes them. Its records join the ledger's only when a window
 * closes, so a buffer that closes none costs nothing for each open key. A pane is spread over its windows as they
 * close. Panes that wait long for their next window go to the shelf. */
#pragma once

#include "kernels/operators/windows/shelf.h"

G_BEGIN_DECLS

/* Starts as zeros but for the first two. */
typedef struct {
  FlowLedger *ledger;
  FlowShelf *shelf;

  /* The rest is private. */
  FlowReducer *reducer;
  gint64 rows, first_ordinal; /* given to all reducers, and to those before this one */
  gint64 rows_at_closing;     /* that had been given when windows last closed */
  gint64 merged_rows;         /* of the open table: later ones are unsorted, and may repeat a pane */
  guint pause, paused;        /* in batches: between attempts at ordered ones, and until the next */
} FlowPanes;

/* An empty one that suits panes. */
FlowShelf flow_panes_describe_shelf(const FlowLedger *ledger);

/* Returns whether the row is late. */
FlowRef flow_panes_add(FlowPanes *panes, FlowWorkspace *work, gint64 rows, const FlowTimedRow *row);

/* Whether flow_panes_add_ordered() is worth trying on a batch of so many rows. Ask once for each. */
gboolean flow_panes_expect_order(FlowPanes *panes, gint64 rows);
/* Adds a view and advances the clock in a single pass, if its time never falls and no row has lost a window. Else it
 * changes nothing, and returns FALSE. */
gboolean flow_panes_add_ordered(FlowPanes *panes, FlowWorkspace *work, const FlowView *lifted);

/* Moves the reducer's records to the ledger. */
void flow_panes_settle(FlowPanes *panes, FlowWorkspace *work);
/* Likewise for the shelf's too. */
void flow_panes_gather(FlowPanes *panes, FlowWorkspace *work);
/* Brings `ledger->closed` some way towards the clock's frontier. Gives a record for each window and key that this
 * closes, in the order of the output. */
FlowArrays *flow_panes_close(FlowPanes *panes, FlowWorkspace *work);
void flow_panes_clear(FlowPanes *panes);

G_END_DECLS
