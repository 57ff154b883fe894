/* A graph: what to compute for each row, as a list of nodes in which operands come first, and the roots that are
 * wanted.
 *
 * Graphs are immutable and interned, so equal graphs are one pointer. They hold slots, never addresses or parameter
 * values. They know nothing of nulls, strings or timestamps: validity is a bool node beside the value's node. */
#pragma once

#include "common/expr/neighbour.h"
#include "common/expr/operations.h"

G_BEGIN_DECLS

/* A node's place in its graph or builder. */
typedef guint32 FlowRef;

/* Bounds, inclusive, on every value of a bool or integer node. A u64 that may pass G_MAXINT64 has the whole range of an
 * i64, and so has a float. */
typedef struct {
  gint64 low, high;
} FlowRange;

typedef struct {
  FlowOp op;
  FlowType type;       /* a physical type */
  FlowRef operands[3]; /* flow_op_arity() of them; the rest are 0 */
  guint32 slot;
  union {
    FlowScalar constant;
    struct {
      gint64 stride, size;
    } axis;
    FlowNeighbour neighbour;
  };
  FlowRange range;
} FlowNode;

typedef struct {
  guint n_nodes; /* each is reachable from a root */
  const FlowNode *nodes;
  guint n_roots;
  const FlowRef *roots;
  guint n_slots;      /* each is read by a node */
  guint n_operations; /* nodes that have operands: a measure of the time to compile */
  guint n_maths;      /* those of them that are maths functions */
} FlowGraph;

/* The roots of a batch's graph, and so the numbers of FLOW_OP_INPUT nodes over a batch. */
#define FLOW_ROOT_PREDICATE 0U /* bool: whether the row exists; the first root of every graph that a back end runs */
#define FLOW_ROOT_ROW 1U       /* i64: row() */
#define FLOW_ROOT_VALUE(column) (2U + 2U * (column))
#define FLOW_ROOT_VALID(column) (3U + 2U * (column)) /* bool: not null */
#define FLOW_N_ROOTS(columns) FLOW_ROOT_VALUE(columns)

/* Returns the graph with these nodes and roots. Graphs are made with a FlowBuilder, which calls this. */
FlowGraph *flow_graph_intern(const FlowNode *nodes, guint n_nodes, const FlowRef *roots, guint n_roots);
FlowGraph *flow_graph_ref(FlowGraph *graph);
void flow_graph_unref(FlowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGraph, flow_graph_unref)

guint flow_node_hash(const FlowNode *node);
gboolean flow_node_equal(const FlowNode *a, const FlowNode *b);

static inline const FlowNode *flow_graph_root(const FlowGraph *graph, guint root) {
  return &graph->nodes[graph->roots[root]];
}

static inline gboolean flow_node_is_true(const FlowNode *node) {
  return node->op == FLOW_OP_CONSTANT && node->constant.u != 0;
}

static inline gboolean flow_node_is_column(const FlowNode *node) {
  return node->op == FLOW_OP_COLUMN || node->op == FLOW_OP_COLUMN_BIT;
}

static inline gboolean flow_node_is_state(const FlowNode *node) {
  return node->op == FLOW_OP_STATE || node->op == FLOW_OP_PRIOR_STATE;
}

/* A leaf that may differ from row to row. */
static inline gboolean flow_node_is_row_leaf(const FlowNode *node) {
  return node->op == FLOW_OP_INDEX || flow_node_is_column(node) || flow_node_is_state(node);
}

/* An axis of a sweep whose rows are still at their own indices. */
static inline gboolean flow_node_is_index_axis(const FlowGraph *graph, const FlowNode *node) {
  return node->op == FLOW_OP_AXIS && graph->nodes[node->operands[0]].op == FLOW_OP_INDEX;
}

/* A neighbour of the row itself, rather than of some index that was computed. */
static inline gboolean flow_node_is_own_neighbour(const FlowGraph *graph, const FlowNode *node) {
  return node->op == FLOW_OP_NEIGHBOUR && graph->nodes[node->operands[0]].op == FLOW_OP_INDEX;
}

/* Roughly, in instructions. */
guint flow_node_cost(const FlowNode *node);

G_END_DECLS
