/* A list of items that may read neighbours, as projections one after another. An item that reads a neighbour of an
 * earlier item starts a new one, so that neighbours are always those of input columns. */
#pragma once

#include "kernels/operators/projection.h"

G_BEGIN_DECLS

/* Whether one projection cannot take the expression, since it reads a neighbour of what the program has defined. */
gboolean flow_reads_neighbour_of_item(const FlowProgram *program, const FlowSyntax *syntax);

/* An array that owns one or more FlowProjections. The last has defined its items, but has no output and is not sealed.
 * Each of the others gives its input with its items added or replaced. */
GPtrArray *flow_layers_new(FlowSchema *input, const GPtrArray *items, FlowParameters *parameters, GError **error);

static inline FlowProjection *flow_layers_last(const GPtrArray *layers) {
  return layers->pdata[layers->len - 1];
}

/* Gives the last its output, as the others have. */
void flow_layers_add_all(GPtrArray *layers, const GPtrArray *items);

/* These are as for one projection, once the last is sealed. */
gboolean flow_layers_read_neighbours(const GPtrArray *layers);
FlowBatch *flow_layers_apply(const GPtrArray *layers, FlowBatch *batch, FlowStream *stream, GError **error);

G_END_DECLS
