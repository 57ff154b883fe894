/* A view is a graph with its slots bound, over a range of rows: all that a back end needs in order to run it. */
#pragma once

#include "common/batch/storage.h"
#include "common/expr/builder.h"

G_BEGIN_DECLS

/* Element i is at `storage->data + offset + i * stride`, aligned to its type. Bit i of a bitmap is bit `offset + i`. */
typedef struct {
  FlowStorage *storage; /* NULL for a scalar */
  gint64 offset, stride;
  gint64 length; /* elements, bits or spans */
  FlowScalar scalar;
} FlowBinding;

/* Owns its graph and its bindings' storage. */
typedef struct {
  FlowGraph *graph;
  FlowBinding *bindings; /* graph->n_slots */
  gint64 start, rows;    /* row indices run from `start`; `rows` counts those that the predicate drops too */
  const char *trail;     /* for statistics: the elements whose work is deferred here (flow_stats_keep_trail), or NULL */
} FlowView;

/* Gives an empty `view` the graph of `roots`, bound from `bindings`, which are numbered as the builder's slots. */
void flow_view_bind(FlowView *view, const FlowBuilder *builder, const FlowRef *roots, guint n_roots,
                    const FlowBinding *bindings);
void flow_view_copy(FlowView *copy, const FlowView *view);
void flow_view_clear(FlowView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowView, flow_view_clear)

/* A stage is the unit of fusion: a graph over FLOW_OP_INPUT nodes, which it puts on top of each view that it is given.
 * It remembers the last few graphs, so in steady state applying it only copies bindings. For one thread at a time. */
typedef struct FlowStage FlowStage;

FlowStage *flow_stage_new(const FlowBuilder *builder, const FlowRef *roots, guint n_roots);
void flow_stage_free(FlowStage *stage);

const FlowGraph *flow_stage_graph(const FlowStage *stage);

/* Fills an empty `output`, over the rows of `input`. `bindings` are the stage's own, numbered as the builder's slots.
 */
void flow_stage_apply(FlowStage *stage, const FlowView *input, const FlowBinding *bindings, FlowView *output);

G_END_DECLS
