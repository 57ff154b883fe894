#include "kernels/cuda/dense-plan.h"

#include <stdlib.h>

enum {
  MOST_FOLD_WORDS = 32,
  MOST_CELLS = 1 << 30,
  MOST_CELLS_FOR_A_KEY = 16,
  PICKS = 1024,       /* records whose keys are sorted to find their range */
  OUTLIER_PART = 256, /* of those, at each end, which may be far off, as a null is */
  MARGIN_PART = 64,   /* of the range, added at each end for the keys that were left out or not picked */
  COMMON_PART = 32,   /* of the rows: a key with more is too common for one cell in shared memory */
};

static gboolean counts_rows(const FlowRecipe *recipe, guint fold) {
  const FlowGraph *graph = recipe->view->graph;
  const FlowNode *operand = flow_graph_root(graph, FLOW_ROOT_OPERAND(recipe->reduction, fold));
  return recipe->reduction->folds[fold] == FLOW_FOLD_ADD && operand->type == FLOW_TYPE_BOOL &&
         flow_node_is_true(operand) &&
         flow_node_is_true(flow_graph_root(graph, FLOW_ROOT_CONDITION(recipe->reduction, fold)));
}

gboolean flow_dense_plan_folds(FlowDensePlan *plan, const FlowRecipe *recipe) {
  const FlowReduction *reduction = recipe->reduction;
  if (reduction->n_key_words > FLOW_DENSE_KEY_WORDS || flow_reduction_has_lock(reduction) ||
      flow_reduction_record_words(reduction) > reduction->n_key_words + MOST_FOLD_WORDS)
    return FALSE;
  *plan = (FlowDensePlan){.count_fold = G_MAXUINT, .paired_word = -1};
  for (guint fold = 0; fold < reduction->n_folds; fold++) {
    if (plan->count_fold == G_MAXUINT && counts_rows(recipe, fold)) {
      plan->count_fold = fold;
      plan->table.count_word = __builtin_popcount(plan->table.held_words);
    } else if (plan->paired_word < 0 && flow_recipe_uses_fold(recipe, fold) &&
               reduction->folds[fold] != FLOW_FOLD_MAXIMUM) {
      plan->paired_word = __builtin_popcount(plan->table.held_words);
      plan->table.counts_in_f64 = reduction->folds[fold] != FLOW_FOLD_ADD;
    }
    guint first = flow_reduction_word(reduction, fold) - reduction->n_key_words;
    if (flow_recipe_uses_fold(recipe, fold))
      plan->table.held_words |= ((1U << flow_fold_words(reduction->folds[fold])) - 1) << first;
  }
  return plan->count_fold != G_MAXUINT || reduction->n_folds == 0;
}

gboolean flow_dense_plan_serves(const FlowDensePlan *plan, const FlowRecipe *recipe) {
  FlowDensePlan other;
  return flow_dense_plan_folds(&other, recipe) && other.count_fold == plan->count_fold &&
         other.table.held_words == plan->table.held_words;
}

static int compare_words(const void *first, const void *second) {
  guint64 a = *(const guint64 *)first;
  guint64 b = *(const guint64 *)second;
  return (a > b) - (a < b);
}

/* The span of one word of the keys, at most MOST_CELLS. `low` may wrap, as the offsets from it do. */
static guint32 find_span(const FlowDenseSample *sample, guint record_words, guint word, guint margin_part,
                         flow_u64 *low) {
  guint64 picks[PICKS];
  gint64 n_picks = MIN(sample->count, PICKS);
  for (gint64 i = 0; i < n_picks; i++)
    picks[i] = sample->words[i * sample->count / n_picks * record_words + word];
  qsort(picks, n_picks, sizeof *picks, compare_words);
  gint64 outliers = n_picks / OUTLIER_PART;
  guint64 range = MIN(picks[n_picks - 1 - outliers] - picks[outliers], MOST_CELLS);
  *low = picks[outliers] - range / margin_part;
  return MIN(range + 2 * (range / margin_part) + 1, MOST_CELLS);
}

/* Returns whether it fits. */
static gboolean lay_out(FlowDense *table, const FlowReduction *reduction, const FlowDenseSample *sample,
                        guint margin_part, gsize most_bytes) {
  double cells = 1;
  for (guint word = 0; word < reduction->n_key_words; word++) {
    table->span[word] = find_span(sample, flow_reduction_record_words(reduction), word, margin_part, &table->low[word]);
    cells *= table->span[word];
  }
  table->cells = (flow_u32)MIN(cells, MOST_CELLS);
  return cells < MOST_CELLS && flow_dense_bytes(table) <= most_bytes;
}

typedef struct {
  double rows, most_rows; /* in all the records, and in one */
  double singles;         /* records of one row */
} Census;

static Census take_census(const FlowDenseSample *sample, guint record_words, guint count_word) {
  Census census = {0};
  for (gint64 i = 0; i < sample->count; i++) {
    double rows = (double)sample->words[i * record_words + count_word];
    census.rows += rows;
    census.most_rows = MAX(census.most_rows, rows);
    census.singles += rows == 1;
  }
  return census;
}

/* The share of rows that bring a new key is about that of the keys seen only once (Good and Turing). */
static double estimate_keys(const FlowDenseSample *sample, const Census *census) {
  return (double)sample->total * (census->rows + 1) / (census->rows + 1 - census->singles);
}

gboolean flow_dense_plan_keys(FlowDensePlan *plan, const FlowReduction *reduction, const FlowDenseSample *sample,
                              gsize most_bytes, gsize shared_bytes) {
  FlowDense *table = &plan->table;
  /* Empty bits cost little, so a bitmap has wide margins if it can. */
  if (flow_dense_is_bitmap(table))
    return lay_out(table, reduction, sample, 1, most_bytes) ||
           lay_out(table, reduction, sample, MARGIN_PART, most_bytes);
  Census census =
      take_census(sample, flow_reduction_record_words(reduction), flow_reduction_word(reduction, plan->count_fold));
  if (!lay_out(table, reduction, sample, MARGIN_PART, most_bytes) ||
      table->cells > MOST_CELLS_FOR_A_KEY * estimate_keys(sample, &census))
    return FALSE;
  plan->suits_block = flow_dense_bytes(table) <= shared_bytes && sample->count == sample->total &&
                      census.most_rows * COMMON_PART <= census.rows;
  return TRUE;
}
