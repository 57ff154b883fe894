/* Spreads panes over their sliding windows.
 *
 * Copying a pane to each of its windows would cost size / slide for each result. So panes are first cut at the
 * multiples of a wide block of windows, and equal pieces are combined; then at those of an eighth of it, and so on down
 * to single windows. Only a pane's two ends are its own, so the cost grows with the logarithm. */
#pragma once

#include "kernels/operators/windows/ledger.h"

G_BEGIN_DECLS

/* Gives a record for each key and each window before `*target`, in the order of the output. If they could be too many
 * for one step, it brings the target nearer. `panes` are placed, and sorted by their first window. */
FlowArrays *flow_spread_panes(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *panes,
                              FlowFrontier *target);

G_END_DECLS
