/* Session windows.
 *
 * A row covers the instants from its time, or from the watermark if that is later, up to its time plus the gap. A key's
 * sessions are the connected parts of what its rows cover. Closed sessions end before the watermark, so no later row
 * can touch them, and it does not matter when rows are merged. The open table stays sorted by key. No session in
 * it touches one on the shelf. */
#pragma once

#include "kernels/operators/windows/shelf.h"

G_BEGIN_DECLS

/* An open record ends with the complement of its earliest row's instant. */
enum { FLOW_SESSION_EXTRA_WORDS = 1 };

/* An empty one that suits sessions. */
FlowShelf flow_sessions_describe_shelf(const FlowLedger *ledger);
/* Moves the shelf's sessions to the ledger. */
void flow_sessions_gather(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work);

/* Returns whether the row is late, and leaves the workspace on the operator's stream. */
FlowRef flow_sessions_add(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work, gint64 rows,
                          const FlowTimedRow *row);
/* Brings `ledger->closed` to the clock's frontier. Gives a record for each session that this closes, in the order of
 * the output. */
FlowArrays *flow_sessions_close(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work);

G_END_DECLS
