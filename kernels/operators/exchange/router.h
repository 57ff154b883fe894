/* Deals rows to ranks by a hash of their keys' values. Keys that a group or a join takes to be equal get one rank on
 * every device, whatever their types and dictionaries. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

typedef struct FlowRouter FlowRouter;

FlowRouter *flow_router_new(FlowSchema *input, const char *by, guint n_ranks, GError **error);
void flow_router_free(FlowRouter *router);

/* Cargo with the rows of each rank together and in their order: from `bounds[rank]` to before `bounds[rank + 1]`. The
 * batch has no predicate, and from 1 to 2^31 rows. It waits for the bounds. */
FlowBatch *flow_router_deal(FlowRouter *router, const FlowBatch *batch, FlowStream *stream, gint64 *bounds,
                            GError **error);

G_END_DECLS
