#include "kernels/cuda/recipe.h"

#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/scan-recipe.h"

const char *flow_recipe_name(const FlowRecipe *recipe) {
  if (recipe->scan)
    return flow_scan_name(recipe->scan->kind);
  static const char *const dense_names[] = {[FLOW_DENSE_GLOBAL] = "keyed-reduce-dense",
                                            [FLOW_DENSE_IN_BLOCK] = "keyed-reduce-dense-in-block",
                                            [FLOW_DENSE_BITS] = "keyed-reduce-dense-bits"};
  return recipe->dense == FLOW_DENSE_NONE ? flow_skeleton_name(recipe) : dense_names[recipe->dense];
}

const char *flow_skeleton_name(const FlowRecipe *recipe) {
  static const char *const names[] = {"evaluate", "compact", "reduce", "keyed-reduce", "empty-dense", "rehash",
                                      "number",   "scan",    "runs",   "slide",        "recur",       "evaluate-tiles"};
  return recipe->special ? recipe->special->name : names[recipe->skeleton];
}

guint flow_recipe_outputs(const FlowRecipe *recipe) {
  if (recipe->scan)
    return recipe->scan->n_outputs;
  return recipe->view && recipe->outputs ? recipe->view->graph->n_roots - 1 : 0;
}

guint flow_recipe_slots(const FlowRecipe *recipe) {
  return recipe->view ? MAX(recipe->view->graph->n_slots + flow_recipe_outputs(recipe), 1) : 1;
}

gboolean flow_recipe_is_packed(const FlowRecipe *recipe, const FlowNode *node) {
  const FlowBinding *binding = &recipe->view->bindings[node->slot];
  gint64 size = (gint64)flow_type_size(node->type);
  if (node->op != FLOW_OP_COLUMN)
    return binding->stride == size || binding->length <= 1;
  guint64 first = (guintptr)binding->storage->data + binding->offset + recipe->view->start * size;
  gboolean loads_vectors = recipe->special ? recipe->special->vector > 1 : recipe->reduction && !recipe->is_brief;
  return binding->stride == size && (!loads_vectors || first % MIN(4 * size, 16) == 0);
}

const FlowNeighbour *flow_graph_find_frames(const FlowGraph *graph) {
  for (guint i = 0; i < graph->n_nodes; i++)
    if (flow_node_is_own_neighbour(graph, &graph->nodes[i]))
      return &graph->nodes[i].neighbour;
  return NULL;
}

const FlowNeighbour *flow_recipe_frames(const FlowRecipe *recipe) {
  if (recipe->skeleton == FLOW_SKELETON_EVALUATE_TILES)
    return flow_graph_find_frames(recipe->view->graph);
  return recipe->special && recipe->special->frames.width ? &recipe->special->frames : NULL;
}

gboolean flow_recipe_loads_neighbour(const FlowRecipe *recipe, const FlowNode *node) {
  const FlowNeighbour *frames =
      flow_node_is_own_neighbour(recipe->view->graph, node) ? flow_recipe_frames(recipe) : NULL;
  return frames && node->neighbour.width == frames->width && node->neighbour.height == frames->height;
}

const char *flow_recipe_coordinate(const FlowRecipe *recipe, const FlowNode *node) {
  const FlowNeighbour *frames = flow_node_is_index_axis(recipe->view->graph, node) ? flow_recipe_frames(recipe) : NULL;
  if (frames && node->axis.stride == 1 && node->axis.size == frames->width)
    return "x";
  return frames && node->axis.stride == frames->width && node->axis.size == frames->height ? "y" : NULL;
}

gboolean flow_recipe_uses_fold(const FlowRecipe *recipe, guint fold) {
  if (recipe->skeleton != FLOW_SKELETON_KEYED_REDUCE || !recipe->view)
    return TRUE;
  const FlowNode *condition = flow_graph_root(recipe->view->graph, FLOW_ROOT_CONDITION(recipe->reduction, fold));
  return condition->op != FLOW_OP_CONSTANT || flow_node_is_true(condition);
}

gboolean flow_reduction_has_lock(const FlowReduction *reduction) {
  for (guint fold = 0; fold < reduction->n_folds && reduction->n_key_words > 0; fold++)
    if (reduction->folds[fold] == FLOW_FOLD_MOMENTS || reduction->folds[fold] == FLOW_FOLD_PICK)
      return TRUE;
  return FALSE;
}

guint flow_reduction_record_words(const FlowReduction *reduction) {
  return MAX(flow_reduction_word(reduction, reduction->n_folds) + flow_reduction_has_lock(reduction), 1);
}

/* Whether a whole cycle of `fast` fits a whole number of times into one step of `slow`. */
static gboolean nests_in(const FlowNode *fast, const FlowNode *slow) {
  return slow->axis.stride % fast->axis.stride == 0 && slow->axis.stride / fast->axis.stride % fast->axis.size == 0;
}

gboolean *flow_graph_find_varying(const FlowGraph *graph, const FlowNode *axis) {
  gboolean *varies = g_new0(gboolean, graph->n_nodes);
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    if (axis && flow_node_is_index_axis(graph, node) && (nests_in(node, axis) || nests_in(axis, node)))
      continue;
    varies[i] = flow_node_is_row_leaf(node);
    for (guint operand = 0; operand < flow_op_arity(node->op); operand++)
      varies[i] = varies[i] || varies[node->operands[operand]];
  }
  return varies;
}

/* The cost of a row, when the terms that do not vary along `axis` are shared by `steps` rows. */
static double cost_of_walk(const FlowGraph *graph, const FlowNode *axis, gint64 steps) {
  g_autofree gboolean *varies = flow_graph_find_varying(graph, axis);
  double cost = 50.0 / (double)steps;
  for (guint i = 0; i < graph->n_nodes; i++)
    if (&graph->nodes[i] != axis)
      cost += flow_node_cost(&graph->nodes[i]) / (varies[i] ? 1.0 : (double)steps);
  return cost;
}

/* The axis along which the least work varies, of those that the view holds whole walks of. */
static const FlowNode *choose_axis(const FlowRecipe *recipe) {
  if (recipe->skeleton != FLOW_SKELETON_REDUCE || !recipe->view || recipe->is_brief)
    return NULL;
  const FlowGraph *graph = recipe->view->graph;
  for (guint i = 0; i < graph->n_nodes; i++)
    if (flow_node_is_column(&graph->nodes[i]) || graph->nodes[i].op == FLOW_OP_NEIGHBOUR)
      return NULL;
  const FlowNode *best = NULL;
  double least = G_MAXDOUBLE;
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    gint64 steps = flow_node_is_index_axis(graph, node) ? MIN(node->axis.size, FLOW_LONGEST_WALK) : 0;
    if (steps < 4 || node->axis.stride > recipe->view->rows / steps)
      continue;
    double cost = cost_of_walk(graph, node, steps);
    best = cost < least ? node : best;
    least = MIN(least, cost);
  }
  return best;
}

static void append_number(GByteArray *identity, guint32 number) {
  g_byte_array_append(identity, (const guint8 *)&number, sizeof number);
}

static void append_text(GByteArray *identity, const char *text) {
  g_byte_array_append(identity, (const guint8 *)text, (guint)strlen(text) + 1);
}

void flow_recipe_identify(const FlowRecipe *recipe, GByteArray *identity) {
  append_number(identity, recipe->skeleton << 3 | recipe->dense << 1 | (recipe->is_brief != FALSE));
  if (recipe->special) {
    append_text(identity, recipe->special->name);
    append_text(identity, recipe->special->macros ? recipe->special->macros : "");
    append_number(identity, recipe->special->threads << 16 | recipe->special->items << 8 | recipe->special->vector);
    g_byte_array_append(identity, (const guint8 *)&recipe->special->frames, sizeof(FlowNeighbour));
  }
  if (recipe->reduction) {
    append_number(identity, recipe->reduction->n_key_words);
    g_byte_array_append(identity, (const guint8 *)recipe->reduction->folds,
                        recipe->reduction->n_folds * sizeof(FlowFold));
  }
  if (recipe->scan) {
    append_number(identity, recipe->scan->kind << 1 | (recipe->scan->has_lanes != FALSE));
    append_number(identity, (guint32)recipe->scan->window);
  }
  if (!recipe->view)
    return;
  const FlowGraph *graph = recipe->view->graph;
  for (guint i = 0; i < graph->n_nodes; i++)
    if (graph->nodes[i].op == FLOW_OP_COLUMN || graph->nodes[i].op == FLOW_OP_GATHER ||
        graph->nodes[i].op == FLOW_OP_NEIGHBOUR)
      append_number(identity, flow_recipe_is_packed(recipe, &graph->nodes[i]));
  for (guint i = 0; i < flow_recipe_outputs(recipe); i++)
    append_number(identity, recipe->outputs[i].as_bitmap);
  const FlowNode *axis = choose_axis(recipe);
  if (axis)
    append_number(identity, (guint32)(axis - graph->nodes));
}

typedef struct {
  gsize cost, register_bytes, widest;
} RowSize;

static RowSize measure_row(const FlowGraph *graph) {
  RowSize size = {0, 0, 4};
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    size.cost += flow_node_cost(node);
    if (flow_node_is_column(node)) {
      size.register_bytes += MAX(flow_type_size(node->type), 4);
      size.widest = MAX(size.widest, flow_type_size(node->type));
    }
  }
  return size;
}

/* Many rows in hand hide the latency of memory. A long row function does that by itself, and is slow to compile. */
static void shape_rows(const FlowRecipe *recipe, FlowShape *shape) {
  const FlowGraph *graph = recipe->view->graph;
  RowSize size = measure_row(graph);
  gsize cost = size.cost + (recipe->outputs ? graph->n_roots : 4 * shape->state_words);
  gsize register_bytes = size.register_bytes;
  shape->items = recipe->is_brief ? 1 : 8;
  while (shape->items > 1 && (shape->items * cost > 640 || shape->items * register_bytes > 192))
    shape->items /= 2;
  if (recipe->skeleton == FLOW_SKELETON_REDUCE && register_bytes > 4)
    shape->items = MIN(shape->items, 4);
  if (recipe->skeleton == FLOW_SKELETON_KEYED_REDUCE)
    shape->items = MIN(shape->items, shape->state_words > 8 ? 2 : 4);
  if (recipe->skeleton == FLOW_SKELETON_NUMBER)
    shape->items = MIN(shape->items, 2);
  if (recipe->skeleton == FLOW_SKELETON_COMPACT) {
    shape->holds_inputs = shape->items == 8;
    shape->items = shape->holds_inputs && register_bytes <= 8 ? 16 : 8;
  }
  shape->vector = recipe->reduction ? MIN(16 / size.widest, shape->items) : 1;
}

/* The largest table that fits, of which about a third goes to the copies of the first keys. */
static void shape_shared_table(const FlowReduction *reduction, FlowShape *shape) {
  guint cell_bytes = 8 * shape->state_words + (flow_reduction_has_lock(reduction) ? 4 : 0);
  guint spread = MIN(FLOW_STATIC_SHARED_BYTES / 3 / (52 * cell_bytes), 8);
  for (guint keys = 1024; keys >= 32; keys -= 32) {
    guint cells = keys + 52 * spread;
    guint places = 1U << g_bit_storage(2 * keys - 1);
    if (cells * cell_bytes + keys * 8 * reduction->n_key_words + places * 8 <= FLOW_STATIC_SHARED_BYTES) {
      shape->shared_keys = keys;
      shape->spread_keys = spread;
      shape->shared_cells = cells;
      shape->shared_places = places;
      return;
    }
  }
}

/* Fewer blocks have fewer tables to fill and empty. But more warps at one table must retry its sums of floats. */
static guint count_keyed_threads(const FlowReduction *reduction, const FlowShape *shape) {
  gboolean is_light = shape->items == 4 && shape->state_words <= 2 && reduction->n_key_words <= 2;
  for (guint fold = 0; fold < reduction->n_folds; fold++)
    is_light &= reduction->folds[fold] == FLOW_FOLD_ADD || reduction->folds[fold] == FLOW_FOLD_MAXIMUM;
  return is_light ? 1024 : shape->state_words <= 8 ? 512 : 256;
}

/* A taller stack of rows shares more loads, and takes more registers and longer to compile. */
guint flow_graph_stack_rows(const FlowGraph *graph) {
  gsize cost = measure_row(graph).cost;
  return cost <= 400 ? 8 : cost <= 800 ? 4 : 2;
}

FlowShape flow_recipe_shape(const FlowRecipe *recipe) {
  if (recipe->skeleton == FLOW_SKELETON_EVALUATE_TILES)
    return (FlowShape){256, flow_graph_stack_rows(recipe->view->graph), .vector = 1, .tile_width = 128};
  if (recipe->special)
    return (FlowShape){recipe->special->threads, recipe->special->items, .vector = recipe->special->vector};
  if (recipe->scan) {
    RowSize size = measure_row(recipe->view->graph);
    return flow_scan_shape(recipe, size.cost, size.register_bytes);
  }
  FlowShape shape = {.threads = 256, .items = 1, .vector = 1};
  for (guint fold = 0; recipe->reduction && fold < recipe->reduction->n_folds; fold++)
    if (flow_recipe_uses_fold(recipe, fold))
      shape.state_words += flow_fold_words(recipe->reduction->folds[fold]);
  shape.state_words = MAX(shape.state_words, 1);
  if (recipe->view)
    shape_rows(recipe, &shape);

  shape.axis = choose_axis(recipe);
  gboolean streams = recipe->skeleton == FLOW_SKELETON_REDUCE && !shape.axis && shape.items >= 4;
  if (streams || shape.holds_inputs)
    shape.threads = 512;
  if (recipe->skeleton == FLOW_SKELETON_KEYED_REDUCE && recipe->reduction) {
    shape.threads = count_keyed_threads(recipe->reduction, &shape);
    if (recipe->dense != FLOW_DENSE_IN_BLOCK)
      shape_shared_table(recipe->reduction, &shape);
  }
  /* A block combines its warps' states in shared memory. */
  while (shape.threads > 32 && shape.threads / 32 * shape.state_words * 8 > FLOW_STATIC_SHARED_BYTES)
    shape.threads /= 2;
  return shape;
}
