#include "kernels/cuda/scan-recipe.h"

#include "common/expr/range.h"

enum { WARP = 32, LEAST_THREADS = 4 * WARP };

FlowSkeleton flow_scan_skeleton(FlowScanKind kind) {
  static const FlowSkeleton skeletons[] = {[FLOW_SCAN_ROWS] = FLOW_SKELETON_SCAN,
                                           [FLOW_SCAN_RUNS] = FLOW_SKELETON_RUNS,
                                           [FLOW_SCAN_SLIDING] = FLOW_SKELETON_SLIDE,
                                           [FLOW_SCAN_IN_ORDER] = FLOW_SKELETON_RECUR};
  return skeletons[kind];
}

guint flow_scan_span_words(const FlowScan *scan) {
  return flow_scan_words(scan) + scan->reduction->n_key_words + 2;
}

static const FlowNode *word_root(const FlowRecipe *recipe, guint word) {
  return flow_graph_root(recipe->view->graph, FLOW_SCAN_ROOT_WORDS + word);
}

/* The bits that a fold's word can have for the rows of one launch, of which there are fewer than 2^31. */
static guint count_fold_bits(const FlowRecipe *recipe, FlowFold fold, guint first, guint word) {
  guint n_words = (guint)flow_fold_words(fold);
  gboolean is_zero = TRUE;
  for (guint i = 0; i < n_words; i++)
    is_zero &= word_root(recipe, first + i)->range.low == 0 && word_root(recipe, first + i)->range.high == 0;
  if (is_zero || (recipe->scan->kind == FLOW_SCAN_SLIDING &&
                  !flow_graph_reads_state(recipe->view->graph, FLOW_OP_STATE, first, n_words)))
    return 0;
  FlowRange range = word_root(recipe, first + word)->range;
  if (fold == FLOW_FOLD_ADD)
    return range.low >= 0 && range.high <= 1 ? 32 : 64;
  if (flow_fold_values(fold) > 0)
    return word == 0 && n_words <= 32 ? 32 : 64;
  return fold == FLOW_FOLD_MAXIMUM && flow_range_fits(range, FLOW_TYPE_U32) ? 32 : 64;
}

/* With lanes, spans hold what earlier launches left, which may be anything. */
static guint *count_bits(const FlowRecipe *recipe) {
  const FlowScan *scan = recipe->scan;
  const FlowReduction *reduction = scan->reduction;
  guint n_words = flow_scan_words(scan);
  gboolean is_open = scan->has_lanes || scan->kind == FLOW_SCAN_IN_ORDER;
  guint *bits = g_new0(guint, flow_scan_span_words(scan));
  for (guint word = 0; word < reduction->n_key_words; word++)
    bits[word] = bits[n_words + 1 + word] =
        !is_open && flow_range_fits(word_root(recipe, word)->range, FLOW_TYPE_U32) ? 32 : 64;
  for (guint fold = 0; fold < reduction->n_folds; fold++) {
    guint first = flow_reduction_word(reduction, fold);
    for (guint word = 0; word < (guint)flow_fold_words(reduction->folds[fold]); word++)
      bits[first + word] = is_open ? 64 : count_fold_bits(recipe, reduction->folds[fold], first, word);
  }
  bits[n_words] = reduction->n_key_words == 0 ? 0 : is_open ? 64 : 32;
  bits[flow_scan_span_words(scan) - 1] = scan->has_lanes ? 32 : 0;
  return bits;
}

/* A halo is at most half a block. Past that a tile is made no longer than the window. */
static void shape_sliding(gint64 back, guint span_bytes, FlowShape *shape) {
  while (shape->items > 1 && shape->items > back)
    shape->items /= 2;
  guint stretches = (guint)(back / shape->items);
  guint most_threads = span_bytes * 512 <= FLOW_STATIC_SHARED_BYTES && stretches > 64 ? 512 : 256;
  if (2 * stretches < most_threads) {
    shape->threads = most_threads;
    shape->halo = (stretches + 1) / 2 * 2;
  }
  while (!shape->halo && shape->threads > stretches)
    shape->threads /= 2;
}

/* Of a row's outputs, which a thread keeps until it stores them side by side. */
static gsize count_output_bytes(const FlowRecipe *recipe) {
  const FlowGraph *graph = recipe->view->graph;
  gsize bytes = 0;
  for (guint i = 0; i < recipe->scan->n_outputs; i++)
    bytes += flow_type_size(flow_graph_root(graph, graph->n_roots - 1 - i)->type);
  return bytes;
}

/* Staged rows are computed twice, which suits only cheap ones that are read and written in order. */
static void shape_stage(const FlowRecipe *recipe, gsize function_cost, gsize row_cost, FlowShape *shape) {
  enum { ITEMS = 4, VECTORS_FOR_A_THREAD = 8 };
  const FlowScan *scan = recipe->scan;
  const FlowGraph *graph = recipe->view->graph;
  gsize column_bytes = 0;
  for (const FlowNode *node = graph->nodes; node < graph->nodes + graph->n_nodes; node++)
    column_bytes += flow_node_is_column(node) ? flow_type_size(node->type) : 0;
  guint vectors = (guint)MAX((ITEMS * MAX(column_bytes, count_output_bytes(recipe)) + 15) / 16, 1);
  guint rounds = VECTORS_FOR_A_THREAD;
  while (rounds * vectors > VECTORS_FOR_A_THREAD)
    rounds /= 2;
  if (scan->has_lanes || flow_scan_scatters(scan, graph) || function_cost > 64 || flow_scan_span_words(scan) > 64 ||
      shape->items < ITEMS || rounds < 2)
    return;
  shape->items = ITEMS;
  shape->rounds = rounds;
  shape->stage_vectors = vectors;
  shape->unrolls_rounds = row_cost * ITEMS * rounds <= 1600;
  shape->least_blocks = shape->unrolls_rounds ? 4 : 1;
}

/* Short, cheap rows leave registers for the next round's. Fewer blocks then fit, and each can keep more runs. */
static void shape_runs(const FlowRecipe *recipe, gsize row_cost, gsize row_bytes, FlowShape *shape) {
  shape->items = MIN(shape->items, 8);
  shape->loads_ahead = !recipe->is_brief && row_cost <= 64 && row_bytes <= 8;
  shape->least_blocks = shape->loads_ahead ? 3 : row_cost <= 64 ? 4 : 1;
  guint kept_bytes = (shape->loads_ahead ? 32 : 16) * 1024;
  shape->kept_runs = MAX(kept_bytes / (shape->threads / WARP * 8 * flow_scan_words(recipe->scan)), 1);
}

FlowShape flow_scan_shape(const FlowRecipe *recipe, gsize function_cost, gsize row_bytes) {
  const FlowScan *scan = recipe->scan;
  g_autofree guint *bits = count_bits(recipe);
  gsize span_bytes = 0;
  for (guint word = 0; word < flow_scan_span_words(scan); word++)
    span_bytes += bits[word] / 8;
  gsize row_cost = function_cost + span_bytes;
  for (guint fold = 0; fold < scan->reduction->n_folds; fold++) {
    gsize n = (gsize)flow_fold_values(scan->reduction->folds[fold]);
    row_cost += 2 * n * n * n;
  }
  if (scan->kind == FLOW_SCAN_SLIDING)
    row_bytes += span_bytes;
  else if (scan->kind == FLOW_SCAN_ROWS)
    row_bytes += count_output_bytes(recipe);

  FlowShape shape = {.threads = 256, .items = recipe->is_brief ? 1 : 16, .vector = 1, .rounds = 1, .least_blocks = 1};
  while (shape.items > 1 && (shape.items * row_cost > 1600 || shape.items * row_bytes > 192))
    shape.items /= 2;
  if (scan->kind == FLOW_SCAN_IN_ORDER)
    shape.threads = WARP;
  else if (scan->kind == FLOW_SCAN_SLIDING)
    shape_sliding(scan->window - 1, 8 * flow_scan_span_words(scan), &shape);
  else if (recipe->is_brief)
    shape.threads = LEAST_THREADS;
  else if (scan->kind == FLOW_SCAN_ROWS)
    shape_stage(recipe, function_cost, row_cost, &shape);
  if (scan->kind == FLOW_SCAN_RUNS)
    shape_runs(recipe, row_cost, row_bytes, &shape);
  return shape;
}

void flow_scan_write_macros(GString *source, const FlowRecipe *recipe, const FlowShape *shape) {
  const FlowScan *scan = recipe->scan;
  const FlowReduction *reduction = scan->reduction;
  const FlowGraph *graph = recipe->view->graph;
  guint n_words = flow_scan_words(scan);
  g_string_append_printf(source,
                         "#define FLOW_ROUNDS %u\n#define FLOW_STAGE_VECTORS %u\n#define FLOW_UNROLLS_ROUNDS %d\n"
                         "#define FLOW_LEAST_BLOCKS %u\n#define FLOW_KEPT_RUNS %u\n#define FLOW_LOADS_AHEAD %d\n",
                         shape->rounds, shape->stage_vectors, shape->unrolls_rounds, shape->least_blocks,
                         shape->kept_runs, shape->loads_ahead);
  g_string_append_printf(source,
                         "#define FLOW_KEY_WORDS %u\n#define FLOW_SCAN_WORDS %u\n#define FLOW_HAS_LANES %d\n"
                         "#define FLOW_FOLDS_RUNS %d\n#define FLOW_SCATTERS %d\n#define FLOW_PLACE root%u\n"
                         "#define FLOW_WINDOW %" G_GINT64_FORMAT "\n#define FLOW_HALO %u\n#define FLOW_WORD_BITS",
                         reduction->n_key_words, n_words, scan->has_lanes, scan->kind == FLOW_SCAN_RUNS,
                         flow_scan_scatters(scan, graph), FLOW_SCAN_ROOT_PLACE(n_words), scan->window, shape->halo);
  g_autofree guint *bits = count_bits(recipe);
  for (guint word = 0; word < flow_scan_span_words(scan); word++)
    g_string_append_printf(source, " %u,", bits[word]);
  g_string_append(source, "\n#define FLOW_WORD_ROOTS(X)");
  for (guint word = 0; word < n_words; word++)
    g_string_append_printf(source, " X(%u, root%u)", word, FLOW_SCAN_ROOT_WORDS + word);
  g_string_append(source, "\n#define FLOW_SCAN_FOLDS(X)");
  for (guint fold = 0; fold < reduction->n_folds; fold++)
    g_string_append_printf(source, " X(%u, %u)", reduction->folds[fold], flow_reduction_word(reduction, fold));
  g_string_append(source, "\n#define FLOW_STATES(X)");
  for (guint i = 0; i < graph->n_nodes; i++)
    if (flow_node_is_state(&graph->nodes[i]))
      g_string_append_printf(source, " X(n%u, %u, %d)", i, graph->nodes[i].slot,
                             graph->nodes[i].op == FLOW_OP_PRIOR_STATE);
  g_string_append_c(source, '\n');
}
