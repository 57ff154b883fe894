#include "kernels/operators/joining/overlay.h"

#include "common/batch/stats.h"

/* What a node computes. Its operands are the numbers of terms. The row index, with whatever is added to it, is
 * FLOW_OP_INDEX with its value in the view's first row as its constant. */
typedef struct {
  FlowNode node;
  FlowBinding binding; /* a column's begins at the view's first row */
  guint view;          /* the first to have it */
  FlowRef ref;         /* there, in `nodes` */
} Term;

/* A node of a view. */
typedef struct {
  guint term;
  FlowRef ref; /* in `nodes` */
} Place;

struct FlowOverlay {
  const FlowView *const *views;
  guint n_views;
  gint64 start;
  Term *terms;
  guint n_terms;
  GHashTable *known; /* the terms, as a set */
  Place **places;    /* for each view, for each of its nodes */
  GArray *nodes;     /* of FlowNode: the whole graph, not yet simplified */
  GArray *bindings;  /* of its slots, borrowing their storage */
};

static guint hash_term(gconstpointer data) {
  const Term *term = data;
  return flow_node_hash(&term->node) ^ (guint)flow_mix_u64((guintptr)term->binding.storage ^ term->binding.scalar.u);
}

static gboolean terms_equal(gconstpointer first, gconstpointer second) {
  const FlowBinding *a = &((const Term *)first)->binding;
  const FlowBinding *b = &((const Term *)second)->binding;
  return flow_node_equal(&((const Term *)first)->node, &((const Term *)second)->node) && a->storage == b->storage &&
         a->offset == b->offset && a->stride == b->stride && a->length == b->length && a->scalar.u == b->scalar.u;
}

/* The binding of a column whose row `rows` is to be read at index 0. */
static FlowBinding move_column(const FlowNode *node, FlowBinding binding, gint64 rows) {
  binding.offset += rows * (node->op == FLOW_OP_COLUMN ? binding.stride : 1);
  binding.length -= rows;
  return binding;
}

static Term describe(const FlowOverlay *overlay, guint number, const FlowNode *node) {
  const FlowView *view = overlay->views[number];
  const Place *places = overlay->places[number];
  if (node->op == FLOW_OP_INDEX)
    return (Term){.node = {FLOW_OP_INDEX, FLOW_TYPE_I64, .constant.i = view->start}};
  if (node->op == FLOW_OP_ADD) {
    const Term *index = &overlay->terms[places[node->operands[0]].term];
    const Term *step = &overlay->terms[places[node->operands[1]].term];
    guint64 first = index->node.constant.u + step->binding.scalar.u;
    if (index->node.op == FLOW_OP_INDEX && step->node.op == FLOW_OP_SCALAR)
      return (Term){.node = {FLOW_OP_INDEX, FLOW_TYPE_I64, .constant.u = first}};
  }
  Term term = {.node = *node};
  term.node.slot = 0;
  for (guint i = 0; i < flow_op_arity(node->op); i++)
    term.node.operands[i] = places[node->operands[i]].term;
  if (flow_op_has_slot(node->op))
    term.binding = view->bindings[node->slot];
  if (flow_node_is_column(node)) {
    term.binding = move_column(node, term.binding, view->start);
    term.binding.length = 0;
  }
  return term;
}

static FlowRef append(FlowOverlay *overlay, FlowNode node, const FlowBinding *binding) {
  if (binding) {
    node.slot = overlay->bindings->len;
    g_array_append_vals(overlay->bindings, binding, 1);
  }
  g_array_append_val(overlay->nodes, node);
  return overlay->nodes->len - 1;
}

/* `first_slot` is where the view's own bindings are. */
static FlowRef copy_node(FlowOverlay *overlay, guint number, FlowNode node, guint first_slot) {
  const FlowView *view = overlay->views[number];
  gint64 shift = view->start - overlay->start;
  for (guint i = 0; i < flow_op_arity(node.op); i++)
    node.operands[i] = overlay->places[number][node.operands[i]].ref;
  if (shift != 0 && flow_node_is_column(&node)) {
    FlowBinding moved = move_column(&node, view->bindings[node.slot], shift);
    return append(overlay, node, &moved);
  }
  node.slot += flow_op_has_slot(node.op) ? first_slot : 0;
  FlowRef ref = append(overlay, node, NULL);
  if (shift == 0 || node.op != FLOW_OP_INDEX)
    return ref;
  FlowRef step =
      append(overlay, (FlowNode){.op = FLOW_OP_SCALAR, .type = FLOW_TYPE_I64}, &(FlowBinding){.scalar.i = shift});
  return append(overlay, (FlowNode){FLOW_OP_ADD, FLOW_TYPE_I64, .operands = {ref, step}}, NULL);
}

static void add_view(FlowOverlay *overlay, guint number) {
  const FlowView *view = overlay->views[number];
  guint first_slot = overlay->bindings->len;
  g_array_append_vals(overlay->bindings, view->bindings, view->graph->n_slots);
  Place *places = overlay->places[number] = g_new0(Place, view->graph->n_nodes);
  for (guint i = 0; i < view->graph->n_nodes; i++) {
    const FlowNode *node = &view->graph->nodes[i];
    Term *term = &overlay->terms[overlay->n_terms];
    *term = describe(overlay, number, node);
    const Term *known = g_hash_table_lookup(overlay->known, term);
    /* Scalars are often equal by chance. Sharing them would save nothing, and need a new kernel once they differ. */
    gboolean is_shared =
        known && known->view != number && known->node.op != FLOW_OP_SCALAR && known->node.op != FLOW_OP_INDEX;
    places[i] = (Place){(guint)((known ? known : term) - overlay->terms),
                        is_shared ? known->ref : copy_node(overlay, number, *node, first_slot)};
    if (!known) {
      term->view = number;
      term->ref = places[i].ref;
      g_hash_table_add(overlay->known, term);
      overlay->n_terms++;
    }
  }
}

FlowOverlay *flow_overlay_new(const FlowView *const *views, guint n_views) {
  guint n_nodes = 0;
  gint64 start = views[0]->start;
  for (guint i = 0; i < n_views; i++) {
    g_assert(views[i]->rows == views[0]->rows);
    n_nodes += views[i]->graph->n_nodes;
    start = views[i]->start == start ? start : 0;
  }
  FlowOverlay *overlay = g_new(FlowOverlay, 1);
  *overlay = (FlowOverlay){views,
                           n_views,
                           start,
                           g_new0(Term, n_nodes),
                           .known = g_hash_table_new(hash_term, terms_equal),
                           .places = g_new0(Place *, n_views),
                           .nodes = g_array_sized_new(FALSE, FALSE, sizeof(FlowNode), n_nodes),
                           .bindings = g_array_new(FALSE, FALSE, sizeof(FlowBinding))};
  for (guint i = 0; i < n_views; i++)
    add_view(overlay, i);
  return overlay;
}

void flow_overlay_free(FlowOverlay *overlay) {
  for (guint i = 0; i < overlay->n_views; i++)
    g_free(overlay->places[i]);
  g_free(overlay->places);
  g_hash_table_unref(overlay->known);
  g_free(overlay->terms);
  g_array_unref(overlay->nodes);
  g_array_unref(overlay->bindings);
  g_free(overlay);
}

static Place place_of(const FlowOverlay *overlay, FlowOverlayRoot root) {
  return overlay->places[root.view][overlay->views[root.view]->graph->roots[root.root]];
}

gboolean flow_overlay_same(const FlowOverlay *overlay, FlowOverlayRoot a, FlowOverlayRoot b) {
  return place_of(overlay, a).term == place_of(overlay, b).term;
}

/* Each element once, in the order in which they are met. */
static const char *merge_trails(const FlowOverlay *overlay) {
  g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < overlay->n_views; i++) {
    g_auto(GStrv) trail = overlay->views[i]->trail ? g_strsplit(overlay->views[i]->trail, " ! ", -1) : NULL;
    for (char **name = trail; name && *name; name++)
      if (!g_ptr_array_find_with_equal_func(names, *name, g_str_equal, NULL))
        g_ptr_array_add(names, g_strdup(*name));
  }
  if (names->len == 0)
    return NULL;
  g_ptr_array_add(names, NULL);
  g_autofree char *text = g_strjoinv(" ! ", (char **)names->pdata);
  return flow_stats_keep_trail(text);
}

void flow_overlay_view(const FlowOverlay *overlay, const FlowOverlayRoot *roots, guint n_roots, FlowView *view) {
  g_autofree FlowRef *wanted = g_new(FlowRef, n_roots);
  g_autofree FlowRef *built = g_new(FlowRef, n_roots);
  for (guint i = 0; i < n_roots; i++)
    wanted[i] = place_of(overlay, roots[i]).ref;
  FlowGraph whole = {overlay->nodes->len, (const FlowNode *)overlay->nodes->data, n_roots, .roots = wanted};
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  flow_builder_import(builder, &whole, (FlowImport){0}, built);
  *view = (FlowView){.start = overlay->start, .rows = overlay->views[0]->rows, .trail = merge_trails(overlay)};
  flow_view_bind(view, builder, built, n_roots, (const FlowBinding *)overlay->bindings->data);
}
