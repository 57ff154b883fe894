#include "kernels/operators/order/history.h"

#include "kernels/operators/order/combine.h"

/* A layer is merged with the next newer one unless it is more than this many times as long. */
enum { GROWTH = 8 };

static guint count_words(const FlowHistory *history) {
  return flow_reduction_word(history->reduction, history->reduction->n_folds);
}

void flow_history_init(FlowHistory *history, const FlowReduction *reduction) {
  *history = (FlowHistory){reduction, g_ptr_array_new_with_free_func((GDestroyNotify)flow_arrays_free)};
}

void flow_history_clear(FlowHistory *history) {
  g_clear_pointer(&history->layers, g_ptr_array_unref);
}

void flow_history_forget(FlowHistory *history) {
  g_ptr_array_set_size(history->layers, 0);
}

void flow_history_list(FlowHistory *history, guint word, GArray *held) {
  for (guint i = 0; i < history->layers->len; i++)
    flow_keeper_hold(held, history->layers->pdata[i], FLOW_ENTRY_WORDS + word);
}

/* The first place within the bounds whose position is `from` or more. Counts of rows have no gaps. */
static FlowRef find_position(FlowWorkspace *work, const FlowMoments *moments, const FlowArray *positions,
                             FlowBounds within, FlowRef from) {
  if (moments->timeline->time.is_set)
    return flow_work_search(work, positions, from, within).low;
  FlowBuilder *builder = work->builder;
  FlowRef first = flow_work_gather(work, positions, within.low);
  FlowRef skipped =
      flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_binary(builder, FLOW_OP_MAXIMUM, from, first), first);
  return flow_build_binary(builder, FLOW_OP_ADD, within.low, flow_build_cast(builder, FLOW_TYPE_I64, skipped));
}

static FlowRef *look_up(FlowWorkspace *work, const FlowMoments *moments, const FlowArrays *layer,
                        const FlowRecall *recall) {
  FlowBuilder *builder = work->builder;
  const FlowArray *positions = &layer->at[FLOW_ENTRY_POSITION];
  FlowBounds within = flow_work_bounds(work, layer);
  if (moments->lineup->groups)
    within = flow_work_search(work, &layer->at[FLOW_ENTRY_GROUP], recall->group, within);
  FlowRef place = find_position(work, moments, positions, within, recall->from);
  FlowRef bucket = flow_timeline_bucket(moments->timeline, work, flow_work_gather(work, positions, place));
  FlowRef is_found =
      flow_build_binary(builder, FLOW_OP_LOGICAL_AND, flow_build_binary(builder, FLOW_OP_LESS, place, within.high),
                        flow_build_binary(builder, FLOW_OP_LESS, bucket, recall->end_bucket));
  place = flow_build_if(builder, is_found, place, flow_build_i64(builder, -1));
  return flow_work_read(work, layer, &place) + FLOW_ENTRY_WORDS;
}

/* Each layer takes a pass, so that the kernels do not depend on their number. */
FlowArrays *flow_history_recall(const FlowHistory *history, FlowWorkspace *work, const FlowMoments *moments,
                                gint64 rows, const FlowArrays *present, const FlowRecall *recall) {
  guint n_words = count_words(history);
  const FlowRef *total = present ? look_up(work, moments, present, recall) : NULL;
  for (guint i = 0;; i++) {
    const FlowArrays *layer =
        history->layers->len > 0 ? history->layers->pdata[i] : flow_work_arrays(work, NULL, FLOW_ENTRY_WORDS + n_words);
    const FlowRef *words = look_up(work, moments, layer, recall);
    FlowArrays *stored =
        flow_work_store(work, rows, total ? flow_work_combine(work, history->reduction, words, total) : words, n_words);
    if (i + 1 >= history->layers->len)
      return stored;
    total = flow_work_read(work, stored, NULL);
  }
}

static gint64 count_candidates(const FlowMoments *moments) {
  return moments->positions ? moments->lineup->rows : MIN(moments->lineup->rows, moments->timeline->reach.i);
}

FlowRef flow_history_index(FlowWorkspace *work, const FlowMoments *moments) {
  return flow_build_binary(work->builder, FLOW_OP_ADD, flow_build_index(work->builder),
                           flow_work_i64(work, moments->lineup->rows - count_candidates(moments)));
}

/* A layer of those entries that are within reach. Dense ones all are. */
static FlowArrays *store_entries(const FlowHistory *history, FlowWorkspace *work, const FlowMoments *moments,
                                 gint64 rows, const FlowRecall *entry, const FlowRef *words) {
  guint count = FLOW_ENTRY_WORDS + count_words(history);
  FlowRef *roots = flow_work_refs(work, count);
  roots[FLOW_ENTRY_GROUP] = entry->group;
  roots[FLOW_ENTRY_POSITION] = entry->from;
  memcpy(roots + FLOW_ENTRY_WORDS, words, count_words(history) * sizeof *words);
  FlowRef is_kept = moments->positions ? flow_moments_reach(moments, work, entry->group, entry->from)
                                       : flow_build_bool(work->builder, TRUE);
  return flow_work_select(work, rows, is_kept, roots, count);
}

static const FlowArrays *merge(const FlowHistory *history, FlowWorkspace *work, const FlowMoments *moments,
                               const FlowArrays *older, const FlowArrays *newer) {
  const FlowRef *old = flow_work_read(work, older, NULL);
  FlowRef bucket = flow_timeline_bucket(moments->timeline, work, old[FLOW_ENTRY_POSITION]);
  FlowRecall rest = {old[FLOW_ENTRY_GROUP], old[FLOW_ENTRY_POSITION],
                     flow_build_with(work->builder, FLOW_OP_ADD, bucket, 1)};
  const FlowRef *words =
      flow_work_combine(work, history->reduction, old + FLOW_ENTRY_WORDS, look_up(work, moments, newer, &rest));
  const FlowArrays *parts[] = {store_entries(history, work, moments, older->rows, &rest, words), newer};
  const FlowArrays *both = flow_work_concatenate(work, parts, 2);
  if (!moments->lineup->order || parts[0]->rows == 0)
    return both;
  const guint bits = g_bit_storage((gulong)moments->lineup->n_lanes);
  const FlowArrays *order = flow_work_sort(work, both->rows, flow_work_read(work, both, NULL), &bits, 1);
  return flow_work_store(work, both->rows, flow_work_read(work, both, flow_work_read(work, order, NULL)), both->count);
}

/* Leaves the last `rows` rows of dense layers. */
static void trim(FlowHistory *history, FlowWorkspace *work, gint64 rows) {
  for (guint i = history->layers->len; i-- > 0 && !work->error;) {
    FlowArrays **layer = (FlowArrays **)&history->layers->pdata[i];
    gint64 kept = MIN((*layer)->rows, rows);
    rows -= kept;
    if (kept == 0)
      g_ptr_array_remove_index(history->layers, i);
    else if (kept < (*layer)->rows)
      flow_work_keep(work, layer, flow_work_slice(work, *layer, (*layer)->rows - kept, kept));
  }
}

void flow_history_add(FlowHistory *history, FlowWorkspace *work, const FlowMoments *moments, FlowRef index,
                      const FlowRef *words) {
  FlowRecall entry = {flow_lineup_group(moments->lineup, work, &index),
                      .from = flow_moments_position(moments, work, &index)};
  const FlowArrays *newest = store_entries(history, work, moments, count_candidates(moments), &entry, words);
  if (!moments->positions)
    trim(history, work, moments->timeline->reach.i - newest->rows);
  while (history->layers->len > 0 && !work->error) {
    const FlowArrays *older = history->layers->pdata[history->layers->len - 1];
    if (older->rows > GROWTH * newest->rows)
      break;
    FlowWorkspace *part = flow_work_begin_part(work);
    newest = flow_work_end_part(work, part, merge(history, part, moments, older, newest));
    g_ptr_array_remove_index(history->layers, history->layers->len - 1);
  }
  if (!work->error)
    g_ptr_array_add(history->layers, flow_arrays_copy(newest));
}
