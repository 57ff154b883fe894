#include "common/expr/graph.h"

#include <string.h>

typedef struct {
  FlowGraph graph;
  gint references;
  guint hash;
} Interned;

/* Every living graph. A reference count reaches zero only under the lock, so a lookup never revives a dying graph. */
static GHashTable *living;
static GMutex living_lock;

G_STATIC_ASSERT(sizeof(FlowNeighbour) == 2 * sizeof(gint64));

/* Whether the node uses the second word of its union. */
static gboolean has_geometry(const FlowNode *node) {
  return node->op == FLOW_OP_AXIS || node->op == FLOW_OP_NEIGHBOUR || node->op == FLOW_OP_INPUT_NEIGHBOUR;
}

guint flow_node_hash(const FlowNode *node) {
  const guint64 odd = 0x9e3779b97f4a7c15;
  guint64 hash = ((guint64)node->op << 40 | (guint64)node->type << 32 | (node->slot + node->operands[2])) * odd;
  hash = (hash ^ ((guint64)node->operands[0] << 32 | node->operands[1])) * odd;
  hash += has_geometry(node) ? (guint64)node->axis.size * odd : 0;
  return (guint)flow_mix_u64(hash ^ node->constant.u);
}

gboolean flow_node_equal(const FlowNode *a, const FlowNode *b) {
  return a->op == b->op && a->type == b->type && a->slot == b->slot && a->constant.u == b->constant.u &&
         (!has_geometry(a) || a->axis.size == b->axis.size) &&
         memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

guint flow_node_cost(const FlowNode *node) {
  if (flow_op_is_maths(node->op) || node->op == FLOW_OP_SELECTED || node->op == FLOW_OP_SEARCH)
    return 40;
  gboolean divides = node->op == FLOW_OP_DIVIDE || node->op == FLOW_OP_FLOOR_DIVIDE || node->op == FLOW_OP_MODULO;
  if (divides || node->op == FLOW_OP_SQRT || node->op == FLOW_OP_AXIS || node->op == FLOW_OP_CALENDAR_DATE)
    return 12;
  return node->op == FLOW_OP_ORDER || node->op == FLOW_OP_NEIGHBOUR ? 4 : flow_op_arity(node->op) > 0;
}

static guint hash_graph(gconstpointer graph) {
  return ((const Interned *)graph)->hash;
}

static gboolean graphs_equal(gconstpointer first, gconstpointer second) {
  const FlowGraph *a = first;
  const FlowGraph *b = second;
  if (a->n_nodes != b->n_nodes || a->n_roots != b->n_roots)
    return FALSE;
  for (guint i = 0; i < a->n_roots; i++)
    if (a->roots[i] != b->roots[i])
      return FALSE;
  for (guint i = 0; i < a->n_nodes; i++)
    if (!flow_node_equal(&a->nodes[i], &b->nodes[i]))
      return FALSE;
  return TRUE;
}

FlowGraph *flow_graph_intern(const FlowNode *nodes, guint n_nodes, const FlowRef *roots, guint n_roots) {
  Interned wanted = {{.n_nodes = n_nodes, .nodes = nodes, .n_roots = n_roots, .roots = roots}, .references = 1};
  for (guint i = 0; i < n_nodes; i++) {
    wanted.hash = wanted.hash * 31 + flow_node_hash(&nodes[i]);
    wanted.graph.n_operations += flow_op_arity(nodes[i].op) > 0;
    wanted.graph.n_maths += flow_op_is_maths(nodes[i].op) != FALSE;
    if (flow_op_has_slot(nodes[i].op))
      wanted.graph.n_slots = MAX(wanted.graph.n_slots, nodes[i].slot + 1);
  }
  for (guint i = 0; i < n_roots; i++)
    wanted.hash = wanted.hash * 31 + roots[i];

  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&living_lock);
  if (!living)
    living = g_hash_table_new(hash_graph, graphs_equal);
  Interned *interned = g_hash_table_lookup(living, &wanted);
  if (interned)
    return flow_graph_ref(&interned->graph);
  interned = g_memdup2(&wanted, sizeof wanted);
  interned->graph.nodes = g_memdup2(nodes, n_nodes * sizeof *nodes);
  interned->graph.roots = g_memdup2(roots, n_roots * sizeof *roots);
  g_hash_table_add(living, interned);
  return &interned->graph;
}

FlowGraph *flow_graph_ref(FlowGraph *graph) {
  g_atomic_int_inc(&((Interned *)graph)->references);
  return graph;
}

void flow_graph_unref(FlowGraph *graph) {
  Interned *interned = (Interned *)graph;
  for (gint count; (count = g_atomic_int_get(&interned->references)) > 1;)
    if (g_atomic_int_compare_and_exchange(&interned->references, count, count - 1))
      return;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&living_lock);
  if (!g_atomic_int_dec_and_test(&interned->references))
    return;
  g_hash_table_remove(living, interned);
  g_free((gpointer)graph->nodes);
  g_free((gpointer)graph->roots);
  g_free(interned);
}
