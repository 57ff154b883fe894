#include "kernels/operators/statistics/tally.h"

#include "common/batch/keeping.h"
#include "common/batch/reducing.h"
#include "common/batch/scanning.h"
#include "kernels/operators/keys.h"

enum { ROOT_KEPT, ROOT_GROUP, ROOT_VALUE, ROOT_VALID, N_ROOTS };

typedef struct {
  FlowView view;
  FlowBatch *batch; /* whose memory the view reads */
} Held;

static void clear_held(gpointer data) {
  Held *held = data;
  flow_view_clear(&held->view);
  g_clear_pointer(&held->batch, flow_batch_unref);
}

void flow_tally_init(FlowTally *tally, const FlowBins *bins, gboolean broadcasts) {
  *tally = (FlowTally){*bins, broadcasts, .held = g_array_new(FALSE, FALSE, sizeof(Held))};
  g_array_set_clear_func(tally->held, clear_held);
}

void flow_tally_clear(FlowTally *tally) {
  flow_counts_clear(&tally->counts);
  flow_reducer_clear(&tally->by_key);
  g_clear_pointer(&tally->held, g_array_unref);
}

static void let_go(FlowTally *tally) {
  g_array_set_size(tally->held, 0);
}

static FlowRef both(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, a, b);
}

/* The place of a row's count, which is valid if it has a bin. */
static FlowTerm find_cell(const FlowTally *tally, FlowWorkspace *work, const FlowArrays *ranges, const FlowRef *roots) {
  FlowBuilder *builder = work->builder;
  FlowBinRange range = flow_bins_range(&tally->bins, work, ranges, roots[ROOT_GROUP]);
  FlowTerm bin = flow_bins_locate(&tally->bins, work, range, roots[ROOT_VALUE]);
  FlowRef first = flow_build_binary(builder, FLOW_OP_MULTIPLY, roots[ROOT_GROUP],
                                    flow_bins_count(&tally->bins, work, FLOW_TYPE_U64));
  return (FlowTerm){flow_build_binary(builder, FLOW_OP_ADD, first, bin.value),
                    both(builder, roots[ROOT_VALID], bin.valid)};
}

static void count_rows(FlowTally *tally, FlowWorkspace *work, gint64 rows, const FlowArrays *ranges,
                       const FlowRef *roots) {
  FlowTerm cell = find_cell(tally, work, ranges, roots);
  flow_work_count(work, &tally->counts, rows, both(work->builder, roots[ROOT_KEPT], cell.valid), cell.value);
}

void flow_tally_add(FlowTally *tally, FlowWorkspace *work, FlowBatch *batch, FlowTallyRow row, gint64 groups) {
  FlowBuilder *builder = work->builder;
  if (batch->view.rows == 0 || groups == 0 || work->error)
    return;
  FlowRef group = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_cast(builder, FLOW_TYPE_U32, row.group));
  FlowRef roots[N_ROOTS] = {row.kept, group, flow_build_cast(builder, tally->bins.type, row.value.value),
                            row.value.valid};
  if (flow_bins_are_fixed(&tally->bins)) {
    flow_work_reserve_counts(work, &tally->counts, groups * tally->bins.count);
    count_rows(tally, work, batch->view.rows, NULL, roots);
  }
  if (!flow_tally_holds_rows(tally))
    return;
  Held held = {.batch = flow_batch_keep(batch)};
  flow_work_view(work, batch->view.rows, roots, N_ROOTS, &held.view);
  g_array_append_val(tally->held, held);
}

/* A row with no bin counts for the one after the last, so that its key exists. */
void flow_tally_add_by_key(FlowTally *tally, FlowWorkspace *work, gint64 rows, const FlowRef *roots, guint n_key_words,
                           FlowTerm value) {
  static const FlowFold total = FLOW_FOLD_ADD;
  FlowBuilder *builder = work->builder;
  FlowRef none = flow_build_u64(builder, 0);
  FlowRef yes = flow_build_bool(builder, TRUE);
  FlowRef row[N_ROOTS] = {yes, none, flow_build_cast(builder, tally->bins.type, value.value), value.valid};
  FlowTerm bin = find_cell(tally, work, NULL, row);
  FlowRef rest[] = {flow_build_if(builder, bin.valid, bin.value, flow_bins_count(&tally->bins, work, FLOW_TYPE_U64)),
                    yes, yes, none};
  flow_work_reduce(work, &tally->by_key, &(FlowReduction){n_key_words + 1, 1, &total}, rows,
                   flow_work_join(work, roots, FLOW_ROOT_KEY(n_key_words), rest, G_N_ELEMENTS(rest)));
}

FlowArrays *flow_tally_take_records(FlowTally *tally, FlowWorkspace *work) {
  FlowReduction reduction = tally->by_key->reduction;
  return flow_work_take_records(work, &tally->by_key, &reduction);
}

void flow_tally_enter_records(FlowTally *tally, FlowWorkspace *work, const FlowArrays *records, FlowRef group,
                              gint64 groups) {
  FlowBuilder *builder = work->builder;
  gint64 cells = groups * tally->bins.count;
  flow_work_check_cells(work, cells);
  FlowRef bins = flow_bins_count(&tally->bins, work, FLOW_TYPE_U64);
  const FlowRef *words = flow_work_read(work, records, NULL) + records->count - 2;
  FlowRef first = flow_build_binary(builder, FLOW_OP_MULTIPLY, flow_build_cast(builder, FLOW_TYPE_U64, group), bins);
  FlowRef roots[] = {flow_build_binary(builder, FLOW_OP_ADD, first, words[0]), words[1]};
  FlowRef has_bin = flow_build_binary(builder, FLOW_OP_LESS, words[0], bins);
  const FlowArrays *filled = flow_work_select(work, records->rows, has_bin, roots, G_N_ELEMENTS(roots));

  FlowRef cell = flow_work_column(work, filled->at);
  const guint bits = g_bit_storage((gulong)cells);
  FlowRef place = flow_work_column(work, flow_work_sort(work, filled->rows, &cell, &bits, 1)->at);
  filled = flow_work_store(work, filled->rows, flow_work_read(work, filled, &place), filled->count);
  cell = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  FlowBounds found = flow_work_search(work, filled->at, cell, flow_work_bounds(work, filled));
  FlowRef is_filled = flow_build_binary(builder, FLOW_OP_LESS, found.low, found.high);
  FlowRef count = flow_work_gather(work, &filled->at[1], found.low);
  count = flow_build_if(builder, is_filled, count, flow_build_u64(builder, 0));
  const FlowArrays *counts = flow_work_store(work, cells, &count, 1);
  if (counts->rows > 0)
    tally->counts = (FlowCounts){flow_storage_ref(counts->at->binding.storage), .cells = cells};
}

/* The folds hold the order of the greatest value and the complement of the least's, or 0 if there is none. */
static void fold_extremes(const FlowTally *tally, FlowWorkspace *outer, const FlowView *view,
                          const FlowReduction *reduction, FlowReducer **reducer) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  const FlowRef *row = flow_work_import(work, view, NULL);
  FlowRef counts = both(builder, row[ROOT_VALID], flow_bins_admit(&tally->bins, work, row[ROOT_VALUE]));
  FlowRef order = flow_build_order(builder, flow_build_one_zero(builder, row[ROOT_VALUE]));
  FlowRef none = flow_build_u64(builder, 0);
  FlowRef folds[] = {counts, flow_build_unary(builder, FLOW_OP_BIT_NOT, order), none, counts, order, none};
  FlowRef *roots = flow_work_join(work, row, FLOW_ROOT_KEY(reduction->n_key_words), folds, G_N_ELEMENTS(folds));
  flow_work_reduce(work, reducer, reduction, view->rows, roots);
  flow_work_end_part(outer, work, NULL);
}

/* Every group has a row, unless there is only one. */
static FlowArrays *find_ranges(const FlowTally *tally, FlowWorkspace *work, gint64 groups) {
  static const FlowFold folds[] = {FLOW_FOLD_MAXIMUM, FLOW_FOLD_MAXIMUM};
  FlowBuilder *builder = work->builder;
  FlowReduction reduction = {groups > 1 ? 1 : 0, G_N_ELEMENTS(folds), folds};
  FlowReducer *reducer = NULL;
  for (guint i = 0; i < tally->held->len; i++)
    fold_extremes(tally, work, &g_array_index(tally->held, Held, i).view, &reduction, &reducer);
  const FlowArrays *records = flow_work_take_records(work, &reducer, &reduction);
  FlowRef place = flow_build_index(builder);
  if (groups > 1) {
    FlowRef group = flow_work_column(work, records->at);
    const guint bits = g_bit_storage((gulong)groups);
    place = flow_work_column(work, flow_work_sort(work, records->rows, &group, &bits, 1)->at);
  }
  const FlowRef *words = flow_work_read(work, records, &place) + reduction.n_key_words;
  FlowRef least = flow_build_unary(builder, FLOW_OP_BIT_NOT, words[0]);
  FlowBinRange extremes = {flow_build_from_order(builder, tally->bins.type, least),
                           flow_build_from_order(builder, tally->bins.type, words[1])};
  return flow_bins_span(&tally->bins, work, groups, flow_build_cast(builder, FLOW_TYPE_BOOL, words[1]), extremes);
}

FlowHistograms flow_tally_finish(FlowTally *tally, FlowWorkspace *work, gint64 groups) {
  flow_work_reserve_counts(work, &tally->counts, groups * tally->bins.count);
  const FlowArrays *ranges = flow_bins_are_fixed(&tally->bins) ? NULL : find_ranges(tally, work, groups);
  for (guint i = 0; ranges && i < tally->held->len; i++) {
    const FlowView *view = &g_array_index(tally->held, Held, i).view;
    FlowWorkspace *part = flow_work_begin_part(work);
    count_rows(tally, part, view->rows, ranges, flow_work_import(part, view, NULL));
    flow_work_end_part(work, part, NULL);
  }
  if (!tally->broadcasts)
    let_go(tally);
  return (FlowHistograms){ranges, flow_work_take_counts(work, &tally->counts)};
}

/* `sums` run through all the groups, so what came before a row's own is taken away. */
static gboolean annotate(const FlowTally *tally, FlowStream *stream, const Held *held, FlowHistograms histograms,
                         const FlowArray *sums, FlowAnnotation *annotation, GPtrArray *output, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  const FlowRef *roots = flow_work_import(work, &held->view, NULL);
  FlowTerm cell = find_cell(tally, work, histograms.ranges, roots);
  FlowRef count = flow_work_gather(work, histograms.counts->at, cell.value);
  FlowRef sum = flow_work_gather(work, sums, cell.value);
  if (histograms.counts->rows > tally->bins.count) {
    FlowRef first = flow_build_binary(builder, FLOW_OP_MULTIPLY, roots[ROOT_GROUP],
                                      flow_bins_count(&tally->bins, work, FLOW_TYPE_U64));
    FlowRef earlier = flow_work_gather(work, sums, flow_build_with(builder, FLOW_OP_SUBTRACT, first, 1));
    sum = flow_build_binary(builder, FLOW_OP_SUBTRACT, sum, earlier);
  }
  FlowTerm terms[] = {{flow_build_cast(builder, FLOW_TYPE_I64, count), cell.valid},
                      {flow_build_cast(builder, FLOW_TYPE_I64, sum), cell.valid}};
  return flow_annotation_give(annotation, work, held->batch, terms, NULL, output, error);
}

gboolean flow_tally_broadcast(FlowTally *tally, FlowWorkspace *work, FlowHistograms histograms,
                              FlowAnnotation *annotation, GPtrArray *output, GError **error) {
  const FlowArrays *counts = histograms.counts;
  const FlowArrays *sums = flow_work_accumulate(work, counts->rows, flow_work_column(work, counts->at));
  gboolean is_given = flow_workspace_check(work, error);
  for (guint i = 0; is_given && i < tally->held->len; i++)
    is_given = annotate(tally, work->stream, &g_array_index(tally->held, Held, i), histograms, sums->at, annotation,
                        output, error);
  let_go(tally);
  return is_given;
}
