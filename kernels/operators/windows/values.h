/* The samples of windows that have statistics. A value is kept once, until the last of its windows closes. */
#pragma once

#include "kernels/operators/windows/ledger.h"

G_BEGIN_DECLS

typedef struct FlowWindowValues FlowWindowValues;

/* NULL if the clock's aggregation has no statistics. The ledger outlives them. */
FlowWindowValues *flow_window_values_new(const FlowLedger *ledger);
void flow_window_values_free(FlowWindowValues *values);
/* Takes in rows that the ledger or the panes have just taken. */
void flow_window_values_add(FlowWindowValues *values, FlowWorkspace *work, gint64 rows, const FlowTimedRow *row,
                            FlowRef is_late);
/* The records of the one or more windows that have just closed, followed by their statistics, on the device. */
FlowArrays *flow_window_values_complete(FlowWindowValues *values, FlowWorkspace *work, const FlowArrays *closed);
/* For a keeper. Returns TRUE if the word is in no record, so that nothing else holds it. */
gboolean flow_window_values_list(FlowWindowValues *values, FlowWorkspace *work, guint word, GArray *held);

G_END_DECLS
