/* The host's side of a reduction with keys: a table that grows, and adapts to its keys, without making the host
 * wait for each launch. These need the GPU's context to be current. */
#pragma once

#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/stream.h"

G_BEGIN_DECLS

typedef struct FlowKeyedTable FlowKeyedTable;

FlowKeyedTable *flow_keyed_table_new(FlowCudaStream *stream, const FlowReduction *reduction);
void flow_keyed_table_free(FlowKeyedTable *table);

gboolean flow_keyed_table_add(FlowKeyedTable *table, const FlowView *view, gboolean is_brief, gint64 first_ordinal,
                              gint64 most_keys, GError **error);
/* No more rows will come, so the last records need no index. */
gboolean flow_keyed_table_close(FlowKeyedTable *table, GError **error);
/* For a kernel that makes records by itself: gives the table on the device, with room for so many. */
gboolean flow_keyed_table_reserve(FlowKeyedTable *table, gint64 records, FlowTable *on_device, GError **error);
/* Waits for the number of records. Their storage is borrowed. */
gboolean flow_keyed_table_peek(FlowKeyedTable *table, FlowRecords *records, GError **error);
/* Gives the records in host storage after a single wait, if they are complete and few, and no more than `most`. Else
 * it gives no storage. */
gboolean flow_keyed_table_fetch(FlowKeyedTable *table, gint64 most, FlowRecords *records, GError **error);

G_END_DECLS
