/* Record batches that an application gives through Arrow's C data interface. */
#pragma once

#include "common/formats/arrow/column.h"
#include "plugins/api/lease.h"

G_BEGIN_DECLS

/* The columns that can be read, and the others as unread. */
FlowSchema *flow_arrow_read_schema(const struct ArrowSchema *arrow, GError **error);
/* Sets a lease's rows, and fills it in if there are any. The array lies on the lease's device. `converters` has one for
 * each column, which keeps its strings from batch to batch. */
void flow_arrow_lend(const struct ArrowSchema *arrow, const struct ArrowArray *array, FlowArrowColumn *converters,
                     FlowLease *lease);

G_END_DECLS
