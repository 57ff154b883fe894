#include "kernels/cuda/source.h"

#include "kernels/cuda/dense-plan.h"
#include "kernels/cuda/row-function.h"
#include "kernels/cuda/scan-recipe.h"

static void define(GString *source, const char *name, gint64 value) {
  g_string_append_printf(source, "#define FLOW_%s %" G_GINT64_FORMAT "\n", name, value);
}

static gboolean has_dense_states(const FlowRecipe *recipe) {
  return recipe->dense == FLOW_DENSE_GLOBAL || recipe->dense == FLOW_DENSE_IN_BLOCK;
}

static void write_shape(GString *source, const FlowRecipe *recipe, const FlowShape *shape) {
  define(source, "SLOTS", flow_recipe_slots(recipe));
  define(source, "THREADS", shape->threads);
  define(source, "ITEMS", shape->items);
  define(source, "VECTOR", shape->vector);
  define(source, "HOLDS_INPUTS", shape->holds_inputs);
  if (shape->axis) {
    define(source, "AXIS_STRIDE", shape->axis->axis.stride);
    define(source, "AXIS_SIZE", shape->axis->axis.size);
  }
  if (recipe->skeleton == FLOW_SKELETON_KEYED_REDUCE) {
    define(source, "DENSE", has_dense_states(recipe));
    define(source, "DENSE_BITS", recipe->dense == FLOW_DENSE_BITS);
    define(source, "DENSE_IN_BLOCK", recipe->dense == FLOW_DENSE_IN_BLOCK);
    define(source, "SHARED_KEYS", shape->shared_keys);
    define(source, "SPREAD_KEYS", shape->spread_keys);
    define(source, "SHARED_CELLS", shape->shared_cells);
    define(source, "SHARED_PLACES", shape->shared_places);
  }
}

static void write_dense_table(GString *source, const FlowRecipe *recipe) {
  FlowDensePlan plan;
  flow_dense_plan_folds(&plan, recipe);
  define(source, "COUNT_WORD", plan.table.count_word);
  define(source, "PAIRED_WORD", plan.paired_word);
  define(source, "COUNTS_IN_F64", plan.table.counts_in_f64);
}

static void write_reduction(GString *source, const FlowRecipe *recipe, const FlowShape *shape) {
  static const char *const names[] = {
      [FLOW_FOLD_ADD] = "ADD",         [FLOW_FOLD_SUM] = "SUM",         [FLOW_FOLD_PRECISE_SUM] = "PRECISE_SUM",
      [FLOW_FOLD_MAXIMUM] = "MAXIMUM", [FLOW_FOLD_MOMENTS] = "MOMENTS", [FLOW_FOLD_PICK] = "PICK",
  };
  const FlowReduction *reduction = recipe->reduction;
  define(source, "KEY_WORDS", reduction->n_key_words);
  define(source, "STATE_WORDS", shape->state_words);
  define(source, "RECORD_WORDS", flow_reduction_record_words(reduction));
  define(source, "HAS_LOCK", flow_reduction_has_lock(reduction));
  g_string_append(source, "#define FLOW_KEY_ROOTS(X)");
  for (guint word = 0; word < reduction->n_key_words; word++)
    g_string_append_printf(source, " X(root%u)", FLOW_ROOT_KEY(word));
  g_string_append(source, "\n#define FLOW_FOLDS(X)");
  for (guint fold = 0, word = 0; fold < reduction->n_folds; fold++) {
    if (!flow_recipe_uses_fold(recipe, fold))
      continue;
    g_string_append_printf(source, " X(FLOW_FOLD_%s, %u, %u, root%u, root%u, root%u)", names[reduction->folds[fold]],
                           word, flow_reduction_word(reduction, fold), FLOW_ROOT_CONDITION(reduction, fold),
                           FLOW_ROOT_OPERAND(reduction, fold), FLOW_ROOT_ORDER(reduction, fold));
    word += flow_fold_words(reduction->folds[fold]);
  }
  g_string_append_c(source, '\n');
}

static void write_columns(GString *source, const FlowRecipe *recipe) {
  const FlowGraph *graph = recipe->view->graph;
  g_string_append(source, "#define FLOW_COLUMNS(X)");
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    if (node->op == FLOW_OP_COLUMN_BIT)
      g_string_append_printf(source, " X(n%u, flow_bool, %u, BITS)", i, node->slot);
    else if (node->op == FLOW_OP_COLUMN)
      g_string_append_printf(source, " X(n%u, flow_%s, %u, %s)", i, flow_type_name(node->type), node->slot,
                             flow_recipe_is_packed(recipe, node) ? "PACKED" : "STRIDED");
  }
  g_string_append_c(source, '\n');
}

static void write_stacks(GString *source, const FlowRecipe *recipe, const FlowShape *shape) {
  const FlowGraph *graph = recipe->view->graph;
  define(source, "WIDTH", flow_recipe_frames(recipe)->width);
  define(source, "HEIGHT", flow_recipe_frames(recipe)->height);
  define(source, "TILE_WIDTH", shape->tile_width);
  int across = 0;
  int down = 0;
  g_string_append(source, "#define FLOW_NEIGHBOURS(X)");
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    if (!flow_recipe_loads_neighbour(recipe, node))
      continue;
    g_string_append_printf(source, " X(n%u, flow_%s, %u, %d, ", i, flow_type_name(node->type), node->slot,
                           flow_recipe_is_packed(recipe, node));
    flow_write_neighbour(source, node->neighbour);
    g_string_append_c(source, ')');
    across = MAX(across, ABS(node->neighbour.dx));
    down = MAX(down, ABS(node->neighbour.dy));
  }
  g_string_append(source, "\n#define FLOW_PLACES(X)");
  for (guint i = 0; i < graph->n_nodes; i++)
    if (flow_recipe_coordinate(recipe, &graph->nodes[i]))
      g_string_append_printf(source, " X(n%u, %s)", i, flow_recipe_coordinate(recipe, &graph->nodes[i]));
  g_string_append_c(source, '\n');
  define(source, "REACH_ACROSS", across);
  define(source, "REACH_DOWN", down);
}

static void write_outputs(GString *source, const FlowRecipe *recipe, gboolean bitmaps) {
  const FlowGraph *graph = recipe->view->graph;
  g_string_append_printf(source, "#define FLOW_%s_OUTPUTS(X)", bitmaps ? "BITMAP" : "VALUE");
  /* They are the last roots, but for those of runs, which are no roots. */
  guint count = recipe->scan && recipe->scan->kind == FLOW_SCAN_RUNS ? 0 : flow_recipe_outputs(recipe);
  for (guint i = 0, root = graph->n_roots - count; i < count; i++, root++)
    if (!recipe->outputs[i].as_bitmap == !bitmaps)
      g_string_append_printf(source, " X(root%u, flow_%s, %u)", root,
                             flow_type_name(flow_graph_root(graph, root)->type), graph->n_slots + i);
  g_string_append_c(source, '\n');
}

char *flow_recipe_source(const FlowRecipe *recipe, const FlowShape *shape) {
  GString *source = g_string_new(NULL);
  write_shape(source, recipe, shape);
  if (recipe->special && recipe->special->macros)
    g_string_append(source, recipe->special->macros);
  if (recipe->scan)
    flow_scan_write_macros(source, recipe, shape);
  else if (recipe->reduction)
    write_reduction(source, recipe, shape);
  if (has_dense_states(recipe))
    write_dense_table(source, recipe);
  g_string_append(source, "#include \"kernels/cuda/device/prelude.cuh\"\n");
  if (recipe->view) {
    write_columns(source, recipe);
    if (flow_recipe_frames(recipe))
      write_stacks(source, recipe, shape);
    flow_write_row_function(source, recipe, shape->axis);
  }
  if (recipe->view && recipe->outputs) {
    write_outputs(source, recipe, FALSE);
    write_outputs(source, recipe, TRUE);
  }
  g_string_append_printf(source, "#include \"kernels/cuda/device/%s.cuh\"\n", flow_skeleton_name(recipe));
  return g_string_free(source, FALSE);
}
