/* Makes graphs. Equal nodes are made once, exact operations on constants are folded, logic is simplified, and ranges
 * are worked out. Maths functions are never folded here, so that fusing cannot move them to the host's library. Operand
 * types must already fit the operation: a mismatch is a bug in the caller, and asserts. */
#pragma once

#include "common/expr/graph.h"

G_BEGIN_DECLS

typedef struct FlowBuilder FlowBuilder;

/* A value that may be null. Where `valid` is false, `value` is some value of its type. */
typedef struct {
  FlowRef value, valid;
} FlowTerm;

FlowBuilder *flow_builder_new(void);
void flow_builder_free(FlowBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowBuilder, flow_builder_free)

/* Valid until the next node is built. */
const FlowNode *flow_builder_node(const FlowBuilder *builder, FlowRef ref);

/* Types given to these may be timestamp or string; the node gets the physical type. */
FlowRef flow_build_constant(FlowBuilder *builder, FlowType type, FlowScalar value);
FlowRef flow_build_bool(FlowBuilder *builder, gboolean value);
FlowRef flow_build_i64(FlowBuilder *builder, gint64 value);
FlowRef flow_build_u64(FlowBuilder *builder, guint64 value);
FlowRef flow_build_f64(FlowBuilder *builder, double value);
FlowRef flow_build_index(FlowBuilder *builder);
/* An input, a scalar, a column, a column's bit or a word of state. */
FlowRef flow_build_leaf(FlowBuilder *builder, FlowOp op, FlowType type, guint slot);
/* The FLOW_OP_INPUT nodes of a column of the batch that the graph will be composed with. */
FlowTerm flow_build_input_column(FlowBuilder *builder, guint column, FlowType type);
/* FLOW_OP_GATHER, FLOW_OP_GATHER_BIT or FLOW_OP_SELECTED. `index` may be any integer, and is cast to i64. */
FlowRef flow_build_lookup(FlowBuilder *builder, FlowOp op, FlowType type, guint slot, FlowRef index);
FlowRef flow_build_neighbour(FlowBuilder *builder, FlowType type, guint slot, FlowRef index, FlowNeighbour neighbour);
/* These two are for a view of whole frames that starts at 0. */
FlowRef flow_build_input_neighbour(FlowBuilder *builder, FlowType type, guint root, FlowNeighbour neighbour);
FlowRef flow_build_input_at(FlowBuilder *builder, FlowType type, guint root, FlowRef index);
FlowRef flow_build_search(FlowBuilder *builder, guint slot, FlowRef value, FlowRef low, FlowRef high);
FlowRef flow_build_axis(FlowBuilder *builder, FlowRef position, gint64 stride, gint64 size);
FlowRef flow_build_if(FlowBuilder *builder, FlowRef condition, FlowRef then, FlowRef otherwise);
FlowRef flow_build_cast(FlowBuilder *builder, FlowType type, FlowRef operand);
FlowRef flow_build_reinterpret(FlowBuilder *builder, FlowType type, FlowRef operand);
FlowRef flow_build_float_order(FlowBuilder *builder, FlowType type, FlowRef operand);
FlowRef flow_build_unary(FlowBuilder *builder, FlowOp op, FlowRef operand);
FlowRef flow_build_binary(FlowBuilder *builder, FlowOp op, FlowRef left, FlowRef right);

/* `op` of a node and a constant of its type, which is an integer. */
FlowRef flow_build_with(FlowBuilder *builder, FlowOp op, FlowRef left, gint64 right);

/* How flow_builder_import() rewrites a graph. */
typedef struct {
  guint first_slot;       /* added to every slot */
  const FlowRef *inputs;  /* replaces each FLOW_OP_INPUT by its number; NULL keeps them */
  const FlowRef *index;   /* replaces the row index, turning columns into gathers; NULL keeps it */
  gboolean keeps_columns; /* even so: their bindings have been moved to suit */
  gint64 shift; /* if not 0, `index` is the index plus this, which does not change an axis whose cycle divides it */
} FlowImport;

/* Builds a graph's nodes again here, and writes its `n_roots` roots to `roots`. */
void flow_builder_import(FlowBuilder *builder, const FlowGraph *graph, FlowImport how, FlowRef *roots);

/* A new array that says, for each node, whether `roots` need it. */
gboolean *flow_builder_find_needed(const FlowBuilder *builder, const FlowRef *roots, guint n_roots);

/* The graph of what `roots` need, with the slots still in use numbered afresh. `*slots` is a new array that gives, for
 * each slot of the graph, the number that it had in the builder. The builder can be used further. */
FlowGraph *flow_builder_finish(const FlowBuilder *builder, const FlowRef *roots, guint n_roots, guint **slots);

G_END_DECLS
