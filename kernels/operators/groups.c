#include "kernels/operators/groups.h"

#include "kernels/operators/records.h"

static gboolean start(FlowGroups *groups, FlowStream *stream, GError **error) {
  if (!groups->reducer)
    groups->reducer =
        flow_stream_backend(stream)->reducer_new(stream, flow_aggregation_reduction(groups->aggregation), error);
  return groups->reducer != NULL;
}

void flow_groups_clear(FlowGroups *groups) {
  if (groups->reducer)
    flow_stream_backend(groups->reducer->stream)->reducer_free(groups->reducer);
  groups->reducer = NULL;
}

gboolean flow_groups_add(FlowGroups *groups, const FlowBatch *batch, FlowStream *stream, GError **error) {
  if (batch->view.rows == 0)
    return TRUE;
  g_auto(FlowView) lifted = {0};
  return start(groups, stream, error) &&
         flow_aggregation_lift(groups->aggregation, batch, &(FlowKeeper){stream, .reducer = groups->reducer}, &lifted,
                               error) &&
         flow_stream_backend(stream)->reducer_add(groups->reducer, &lifted,
                                                  flow_aggregation_bound_keys(groups->aggregation), error);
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
  flow_groups_clear(groups);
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
  return words;
}
