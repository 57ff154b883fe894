#include "kernels/operators/groups.h"

#include "common/batch/reducing.h"
#include "kernels/operators/records.h"

enum { MOST_SAMPLED_ROWS = 1 << 26 };

static guint count_key_words(const FlowGroups *groups) {
  return flow_aggregation_reduction(groups->aggregation)->n_key_words;
}

static gboolean start(FlowGroups *groups, FlowStream *stream, GError **error) {
  if (groups->reducer)
    return TRUE;
  if (!groups->samples)
    groups->samples = flow_samples_new(groups->aggregation, MIN(count_key_words(groups), 1));
  groups->reducer =
      flow_stream_backend(stream)->reducer_new(stream, flow_aggregation_reduction(groups->aggregation), error);
  return groups->reducer != NULL;
}

void flow_groups_clear(FlowGroups *groups) {
  flow_reducer_clear(&groups->reducer);
  flow_numberer_clear(&groups->numberer);
  g_clear_pointer(&groups->samples, flow_samples_free);
}

gint64 flow_groups_most_rows(const FlowGroups *groups) {
  if (flow_aggregation_count_statistics(groups->aggregation) == 0)
    return 0;
  return count_key_words(groups) > 0 ? FLOW_MOST_NUMBERED_ROWS : MOST_SAMPLED_ROWS;
}

/* Leaves `lifted` with only the reducer's roots. */
static gboolean sample(FlowGroups *groups, FlowStream *stream, FlowView *lifted, GError **error) {
  const FlowReduction *reduction = flow_aggregation_reduction(groups->aggregation);
  gint64 rows = lifted->rows;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowLiftedRow row = flow_aggregation_import(groups->aggregation, work, lifted, NULL);
  flow_view_clear(lifted);
  flow_work_view(work, rows, row.roots, FLOW_ROOT_CONDITION(reduction, reduction->n_folds), lifted);
  FlowRef number = 0;
  if (reduction->n_key_words > 0)
    number = flow_work_number(work, &groups->numberer, reduction->n_key_words, rows, row.roots);
  flow_samples_add(groups->samples, work, rows, row.kept, &number, &row);
  return flow_workspace_check(work, error);
}

gboolean flow_groups_add(FlowGroups *groups, const FlowBatch *batch, FlowStream *stream, FlowView *lifted,
                         GError **error) {
  return start(groups, stream, error) &&
         flow_aggregation_lift(groups->aggregation, batch, &(FlowKeeper){stream, .reducer = groups->reducer}, lifted,
                               error) &&
         (!groups->samples || sample(groups, stream, lifted, error)) &&
         flow_stream_backend(stream)->reducer_add(groups->reducer, lifted,
                                                  flow_aggregation_bound_keys(groups->aggregation), error);
}

FlowRef flow_groups_number(FlowGroups *groups, FlowWorkspace *work, gint64 count, const FlowRef *words) {
  FlowRef yes = flow_build_bool(work->builder, TRUE);
  const FlowRef *roots = flow_work_join(work, &yes, 1, words, count_key_words(groups));
  return flow_work_number(work, &groups->numberer, count_key_words(groups), count, roots);
}

static FlowRef *add_statistics(FlowGroups *groups, FlowWorkspace *work, gint64 count, const FlowRef *words,
                               guint n_words) {
  guint n_statistics = flow_aggregation_count_statistics(groups->aggregation);
  const FlowArrays *results =
      count > 0 ? flow_samples_complete(groups->samples, work, NULL, 0, &(FlowEndedGroups){.count = count})
                : flow_work_arrays(work, NULL, n_statistics);
  FlowRef number =
      count_key_words(groups) > 0 ? flow_groups_number(groups, work, count, words) : flow_build_index(work->builder);
  return flow_work_join(work, words, n_words, flow_work_read(work, results, &number), n_statistics);
}

static gboolean sort_records(FlowAggregation *aggregation, const FlowRecords *records, FlowWorkspace *work,
                             FlowBinding *order) {
  guint n_keys = flow_aggregation_count_keys(aggregation);
  g_autofree FlowDictionary **dictionaries = g_new(FlowDictionary *, n_keys);
  for (guint key = 0; key < n_keys; key++)
    dictionaries[key] = flow_aggregation_strings(aggregation, key);
  FlowRecordKeys keys = {flow_aggregation_layout(aggregation), n_keys, dictionaries};
  return flow_records_sort(records, &keys, work->stream, order, &work->error);
}

FlowRef *flow_groups_finish(FlowGroups *groups, FlowWorkspace *work, gint64 *count) {
  FlowRecords records = {0};
  FlowArray order = {.type = FLOW_TYPE_I64};
  gboolean is_finished = !work->error && start(groups, work->stream, &work->error) &&
                         flow_stream_backend(work->stream)->reducer_finish(groups->reducer, &records, &work->error);
  g_autoptr(FlowStorage) storage = records.storage;
  flow_reducer_clear(&groups->reducer);
  *count = is_finished && sort_records(groups->aggregation, &records, work, &order.binding) ? records.count : 0;
  g_autoptr(FlowStorage) sorted = order.binding.storage;

  const FlowReduction *reduction = flow_aggregation_reduction(groups->aggregation);
  guint n_words = flow_reduction_word(reduction, reduction->n_folds);
  FlowRef number = sorted ? flow_work_column(work, &order) : flow_build_index(work->builder);
  FlowRef *words = flow_work_refs(work, n_words);
  for (guint word = 0; word < n_words; word++) {
    FlowArray array = {FLOW_TYPE_U64, {storage, 8 * (gint64)word, records.stride, .length = records.count}};
    words[word] = flow_work_gather(work, &array, number);
  }
  return flow_aggregation_count_statistics(groups->aggregation) > 0
             ? add_statistics(groups, work, *count, words, n_words)
             : words;
}
