#include "kernels/cpu/states.h"

#include "kernels/cpu/processor.h"

static gboolean is_count(const FlowFolding *folding, guint fold) {
  return folding->reduction->folds[fold] == FLOW_FOLD_ADD &&
         flow_graph_root(folding->graph, FLOW_ROOT_OPERAND(folding->reduction, fold))->type == FLOW_TYPE_BOOL;
}

void flow_states_fold_block(const FlowFolding *folding, flow_u64 *record) {
  const FlowProcessor *processor = flow_processor();
  const FlowReduction *reduction = folding->reduction;
  const FlowVector *roots = folding->block->roots;
  const FlowRef *refs = folding->graph->roots;
  _Alignas(FLOW_CACHE_LINE) flow_bool kept[FLOW_BLOCK_ROWS];
  FlowFoldInput input = {.kept = kept, .rows = flow_whole_strips(folding->block->rows), .ordinal = folding->ordinal};
  flow_u64 *state = record + reduction->n_key_words;
  for (guint fold = 0; fold < reduction->n_folds; state += flow_fold_words(reduction->folds[fold++])) {
    guint condition = FLOW_ROOT_CONDITION(reduction, fold);
    if (fold == 0 || refs[condition] != refs[FLOW_ROOT_CONDITION(reduction, fold - 1)]) {
      FlowVector both[] = {roots[FLOW_ROOT_PREDICATE], roots[condition]};
      processor->loops->operations[FLOW_OP_LOGICAL_AND][FLOW_TYPE_BOOL](kept, both, input.rows);
      memset(kept + folding->block->rows, 0, input.rows - folding->block->rows);
    }
    input.operand = roots[FLOW_ROOT_OPERAND(reduction, fold)];
    input.order = roots[FLOW_ROOT_ORDER(reduction, fold)];
    const FlowFoldLoops *loops = processor->fold_loops;
    (is_count(folding, fold) ? loops->count : loops->folds[reduction->folds[fold]])(state, &input);
  }
}

/* One fold's share of flow_states_fold_rows(). */
typedef struct {
  FlowVector condition, operand, order;
  gint64 ordinal;
  const guint32 *rows;
  flow_u64 *const *records;
  gsize count, word;
} Scatter;

FLOW_INLINE flow_u64 read_operand(FlowFold fold, gboolean counts, FlowVector operand, gsize row) {
  if (counts)
    return *FLOW_VECTOR_AT(flow_bool, operand, row);
  if (fold == FLOW_FOLD_SUM)
    return flow_u64_from_bits(*FLOW_VECTOR_AT(flow_f32, operand, row));
  flow_u64 bits;
  memcpy(&bits, FLOW_VECTOR_AT(flow_u64, operand, row), sizeof bits);
  return bits;
}

/* A row whose condition fails enters as the empty state, which costs less than a mispredicted branch. */
FLOW_INLINE void scatter_rows(FlowFold fold, gboolean counts, gboolean conditional, Scatter scatter) {
  for (gsize index = 0; index < scatter.count; index++) {
    gsize row = scatter.rows[index];
    flow_u64 order = fold == FLOW_FOLD_PICK ? *FLOW_VECTOR_AT(flow_u64, scatter.order, row) : 0;
    flow_u64 lifted[FLOW_FOLD_MOST_WORDS] = {0};
    flow_fold_lift(fold, lifted, read_operand(fold, counts, scatter.operand, row), order,
                   scatter.ordinal + (gint64)row);
    for (int word = 0; conditional && word < flow_fold_words(fold); word++)
      lifted[word] &= 0 - (flow_u64)*FLOW_VECTOR_AT(flow_bool, scatter.condition, row);
    flow_fold_combine(fold, scatter.records[index] + scatter.word, lifted);
  }
}

FLOW_INLINE void scatter_fold(FlowFold fold, gboolean counts, Scatter scatter) {
  if (scatter.condition.mask)
    scatter_rows(fold, counts, TRUE, scatter);
  else if (*FLOW_VECTOR_AT(flow_bool, scatter.condition, 0))
    scatter_rows(fold, counts, FALSE, scatter);
}

#define SCATTER(fold)                                                                                                  \
  case fold: scatter_fold(fold, FALSE, scatter); break;

void flow_states_fold_rows(const FlowFolding *folding, const guint32 *rows, flow_u64 *const *records, gsize count) {
  const FlowReduction *reduction = folding->reduction;
  const FlowVector *roots = folding->block->roots;
  Scatter scatter = {
      .ordinal = folding->ordinal, .rows = rows, .records = records, .count = count, .word = reduction->n_key_words};
  for (guint fold = 0; fold < reduction->n_folds; scatter.word += (gsize)flow_fold_words(reduction->folds[fold++])) {
    scatter.condition = roots[FLOW_ROOT_CONDITION(reduction, fold)];
    scatter.operand = roots[FLOW_ROOT_OPERAND(reduction, fold)];
    scatter.order = roots[FLOW_ROOT_ORDER(reduction, fold)];
    if (is_count(folding, fold))
      scatter_fold(FLOW_FOLD_ADD, TRUE, scatter);
    else
      switch ((int)reduction->folds[fold]) { FLOW_EACH_FOLD(SCATTER) }
  }
}

#define COMBINE(fold)                                                                                                  \
  case fold:                                                                                                           \
    for (gsize index = 0; index < count; index++)                                                                      \
      flow_fold_combine(fold, records[index] + word, others[index] + word);                                            \
    break;

void flow_states_combine(const FlowReduction *reduction, flow_u64 *const *records, const flow_u64 *const *others,
                         gsize count) {
  gsize word = reduction->n_key_words;
  for (guint fold = 0; fold < reduction->n_folds; word += (gsize)flow_fold_words(reduction->folds[fold++]))
    switch ((int)reduction->folds[fold]) { FLOW_EACH_FOLD(COMBINE) }
}
