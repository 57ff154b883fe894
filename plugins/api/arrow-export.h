/* Stored columns as a record batch of Arrow's C data interface, which shares their memory. */
#pragma once

#include "common/batch/batch.h"
#include "common/formats/arrow/abi.h"

G_BEGIN_DECLS

/* The columns are dense, their bitmaps start at whole bytes, and the stream has acquired them. With no rows they need
 * no storage. On failure it fills in nothing. */
gboolean flow_arrow_export(const FlowSchema *schema, const FlowColumn *columns, gint64 rows, FlowStream *stream,
                           struct ArrowSchema *arrow, struct ArrowDeviceArray *array, GError **error);

G_END_DECLS
