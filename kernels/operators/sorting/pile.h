/* Rows that are added a batch at a time and then taken in order. With a limit, it holds few more than it will give. */
#pragma once

#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

typedef struct FlowPile FlowPile;

/* It borrows the criteria, and heeds their `by` only if it `is_keyed`. */
FlowPile *flow_pile_new(FlowCriteria *criteria, gboolean is_keyed);
void flow_pile_free(FlowPile *pile);

gboolean flow_pile_add(FlowPile *pile, FlowBatch *batch, FlowStream *stream, GError **error);
/* Appends its rows, if any, to `output`, and starts again. */
gboolean flow_pile_take(FlowPile *pile, FlowStream *stream, GPtrArray *output, GError **error);

G_END_DECLS
