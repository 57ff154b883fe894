/* Reducers. Without keys, each chunk of a view has a record of its own and they are combined in order, so the result's
 * bits depend on neither timing nor the number of threads. With keys, see groups.h. */
#include "kernels/cpu/primitives.h"

#include "common/batch/stats.h"
#include "kernels/cpu/groups.h"

typedef struct {
  FlowReducer parent;
  gint64 ordinal;        /* rows added so far */
  FlowCpuGroups *groups; /* NULL without keys */
  guint n_words;
  flow_u64 record[]; /* the only one, without keys */
} Reducer;

typedef struct {
  Reducer *reducer;
  const FlowGraph *graph;
  flow_u64 *chunks; /* without keys, a record for each */
  gsize chunk_words;
} Addition;

FlowReducer *flow_cpu_reducer_new(FlowStream *stream, const FlowReduction *reduction, G_GNUC_UNUSED GError **error) {
  guint n_words = flow_reduction_word(reduction, reduction->n_folds);
  Reducer *self = g_malloc0(sizeof *self + n_words * sizeof *self->record);
  self->parent = (FlowReducer){stream, .reduction = *reduction};
  self->n_words = n_words;
  if (reduction->n_key_words > 0)
    self->groups = flow_cpu_groups_new(&self->parent.reduction);
  return &self->parent;
}

void flow_cpu_reducer_free(FlowReducer *reducer) {
  Reducer *self = (Reducer *)reducer;
  g_clear_pointer(&self->groups, flow_cpu_groups_free);
  g_free(self);
}

static gboolean fold_block(gpointer data, const FlowBlock *block) {
  const Addition *addition = data;
  Reducer *self = addition->reducer;
  FlowFolding folding = {&self->parent.reduction, addition->graph, block, self->ordinal + block->first};
  if (self->groups)
    return flow_cpu_groups_add(self->groups, &folding);
  flow_states_fold_block(&folding, addition->chunks + block->chunk * addition->chunk_words);
  return TRUE;
}

static gboolean fold_view(Addition *addition, const FlowView *view, double row_cost) {
  FlowPass pass = {view, FLOW_ROOT_PREDICATE, view->graph->n_roots, NULL, fold_block, addition, row_cost};
  return flow_pass_run(addition->reducer->parent.stream, &pass);
}

static void fold_chunks(Addition *addition, const FlowView *view) {
  enum { LINE_WORDS = FLOW_CACHE_LINE / sizeof(flow_u64) };
  Reducer *self = addition->reducer;
  guint n_chunks = flow_pass_count_chunks(view->rows);
  addition->chunk_words = (gsize)(self->n_words / LINE_WORDS + 1) * LINE_WORDS; /* no two threads write one line */
  addition->chunks = g_aligned_alloc0(n_chunks, addition->chunk_words * sizeof(flow_u64), FLOW_CACHE_LINE);
  fold_view(addition, view, 0.2 * self->n_words);
  flow_u64 *record = self->record;
  for (guint chunk = 0; chunk < n_chunks; chunk++) {
    const flow_u64 *other = addition->chunks + chunk * addition->chunk_words;
    flow_states_combine(&self->parent.reduction, &record, &other, 1);
  }
  g_aligned_free(addition->chunks);
}

/* The tables grow as keys arrive, and so have no use for `most_keys`. */
gboolean flow_cpu_reducer_add(FlowReducer *reducer, const FlowView *view, G_GNUC_UNUSED gint64 most_keys,
                              GError **error) {
  Reducer *self = (Reducer *)reducer;
  gint64 began = flow_stats_clock();
  Addition addition = {.reducer = self, .graph = view->graph};
  if (!self->groups)
    fold_chunks(&addition, view);
  else if (!fold_view(&addition, view, 2.0 + self->n_words))
    return flow_cpu_groups_fail(self->groups, error);
  self->ordinal += view->rows;
  flow_pass_report(reducer->stream, self->groups ? "keyed-reduce" : "reduce", view->trail, view->rows, began);
  return TRUE;
}

gboolean flow_cpu_reducer_visit(FlowReducer *reducer, guint word, FlowWordVisitor *visitor,
                                G_GNUC_UNUSED GError **error) {
  Reducer *self = (Reducer *)reducer;
  if (self->groups)
    flow_cpu_groups_visit(self->groups, word, visitor);
  else
    flow_visit_words(visitor, self->record + word, 1, 0);
  return TRUE;
}

gboolean flow_cpu_reducer_finish(FlowReducer *reducer, FlowRecords *records, GError **error) {
  Reducer *self = (Reducer *)reducer;
  if (self->groups)
    return flow_cpu_groups_finish(self->groups, records, error);
  gsize size = self->n_words * sizeof *self->record;
  *records = (FlowRecords){flow_cpu_upload(reducer->stream, self->record, size, error), 1, (gint64)size};
  return records->storage != NULL;
}
