/* Aggregates for each distinct key, gathered over many batches: the keyed reduce primitive, in terms of columns. */
#pragma once

#include "common/batch/batch.h"
#include "common/expr/parameters.h"
#include "common/expr/syntax.h"

G_BEGIN_DECLS

typedef struct FlowGroups FlowGroups;

/* `keys` are FlowItems, and may be none. */
FlowGroups *flow_groups_new(FlowSchema *input, const GPtrArray *keys, FlowParameters *parameters, GError **error);
void flow_groups_free(FlowGroups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGroups, flow_groups_free)

/* Adds an aggregate, and gives its column. `call` must outlast all such additions. */
gboolean flow_groups_add_aggregate(FlowGroups *groups, const FlowSyntax *call, guint *column, GError **error);
/* Ends the adding of aggregates; batches may follow. */
void flow_groups_seal(FlowGroups *groups);
/* The keys, then a column with no name for each aggregate. Borrowed. */
FlowSchema *flow_groups_schema(const FlowGroups *groups);

/* `other` has the same expressions over another schema. If its keys and arguments have the same types too, `groups`
 * goes on with batches of that schema, and `other` can only be freed. */
gboolean flow_groups_take_input(FlowGroups *groups, FlowGroups *other);
gboolean flow_groups_add(FlowGroups *groups, const FlowBatch *batch, FlowStream *stream, GError **error);
/* A row for each key, sorted by key; with no keys, one row. After this the groups can only be freed. */
FlowBatch *flow_groups_finish(FlowGroups *groups, FlowStream *stream, GError **error);

G_END_DECLS
