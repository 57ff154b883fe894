#include "kernels/operators/order/lags.h"

#include "kernels/operators/order/history.h"

struct FlowLags {
  FlowAggregation *aggregation; /* a column for each lag: the last row's value, so that a row's record has its own */
  GArray *distances;            /* of gint64 */
  FlowTimeline timeline;        /* a bucket is one row */
  FlowHistory history;
};

FlowLags *flow_lags_new(FlowSchema *input, FlowParameters *parameters) {
  FlowLags *lags = g_new(FlowLags, 1);
  *lags = (FlowLags){flow_aggregation_new_keyless(input, parameters), g_array_new(FALSE, FALSE, sizeof(gint64)),
                     .timeline = {.time.type = FLOW_TYPE_I64, .bucket.i = 1}};
  return lags;
}

void flow_lags_free(FlowLags *lags) {
  flow_history_clear(&lags->history);
  flow_timeline_clear(&lags->timeline);
  g_array_unref(lags->distances);
  flow_aggregation_free(lags->aggregation);
  g_free(lags);
}

gboolean flow_lags_add(FlowLags *lags, const FlowSyntax *argument, gint64 rows, FlowType *type, GError **error) {
  guint column = 0;
  if (!flow_aggregation_add_end(lags->aggregation, argument, TRUE, &column, error))
    return FALSE;
  *type = flow_aggregation_row_type(lags->aggregation, column);
  g_array_append_val(lags->distances, rows);
  lags->timeline.reach.i = MAX(lags->timeline.reach.i, rows);
  return TRUE;
}

guint flow_lags_count(const FlowLags *lags) {
  return lags->distances->len;
}

void flow_lags_seal(FlowLags *lags) {
  flow_aggregation_seal(lags->aggregation, FLOW_RECORDS_DROP_KEYS);
  flow_history_init(&lags->history, flow_aggregation_reduction(lags->aggregation));
}

gboolean flow_lags_take_input(FlowLags *lags, FlowLags *other) {
  return flow_aggregation_take_input(lags->aggregation, other->aggregation);
}

FlowAggregation *flow_lags_aggregation(const FlowLags *lags) {
  return lags->aggregation;
}

static gboolean list_words(gpointer history, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  flow_history_list(history, word, held);
  return TRUE;
}

static FlowLiftedRow import_at(const FlowLags *lags, FlowWorkspace *work, const FlowView *lifted,
                               const FlowLineup *lineup, FlowRef index) {
  return flow_aggregation_import(lags->aggregation, work, lifted, flow_lineup_position(lineup, work, &index));
}

static FlowTerm finish(const FlowLags *lags, FlowWorkspace *work, const FlowRef *words, guint lag) {
  FlowTerm *terms = flow_work_allocate(work, flow_lags_count(lags) * sizeof *terms);
  flow_aggregation_finish(lags->aggregation, work->builder, words, terms);
  return terms[lag];
}

static FlowTerm find_lag(const FlowLags *lags, FlowWorkspace *work, const FlowView *lifted, const FlowMoments *moments,
                         guint lag) {
  FlowBuilder *builder = work->builder;
  const FlowLineup *lineup = moments->lineup;
  gint64 distance = g_array_index(lags->distances, gint64, lag);
  FlowRef index = flow_build_index(builder);
  FlowRef from = flow_build_with(builder, FLOW_OP_MAXIMUM, flow_moments_position(moments, work, NULL), distance);
  from = flow_build_with(builder, FLOW_OP_SUBTRACT, from, distance);
  FlowRecall recall = {flow_lineup_group(lineup, work, NULL), from, flow_build_with(builder, FLOW_OP_ADD, from, 1)};
  const FlowArrays *recalled = flow_history_recall(
      &lags->history, work, moments, lineup->groups ? lineup->rows : MIN(lineup->rows, distance), NULL, &recall);
  FlowTerm old = finish(lags, work, flow_work_read(work, recalled, &index), lag);

  FlowRef back =
      flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_with(builder, FLOW_OP_MAXIMUM, index, distance), distance);
  FlowTerm recent = finish(lags, work, import_at(lags, work, lifted, lineup, back).words, lag);
  FlowRef is_recent = flow_build_binary(
      builder, FLOW_OP_LOGICAL_AND,
      flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_i64(builder, distance), index),
      flow_build_binary(builder, FLOW_OP_EQUAL, recall.group, flow_lineup_group(lineup, work, &back)));
  return (FlowTerm){flow_build_if(builder, is_recent, recent.value, old.value),
                    flow_build_if(builder, is_recent, recent.valid, old.valid)};
}

FlowTerm *flow_lags_find(FlowLags *lags, FlowWorkspace *work, const FlowBatch *batch, const FlowLineup *lineup) {
  FlowTerm *terms = flow_work_allocate(work, flow_lags_count(lags) * sizeof *terms);
  g_auto(FlowView) lifted = {0};
  FlowKeeper keeper = {work->stream, .list = list_words, .data = &lags->history};
  if (work->error || !flow_aggregation_lift(lags->aggregation, batch, &keeper, &lifted, &work->error))
    return terms;
  FlowMoments moments = flow_timeline_advance(&lags->timeline, work, lineup, NULL);
  for (guint lag = 0; lag < flow_lags_count(lags); lag++)
    terms[lag] = find_lag(lags, work, &lifted, &moments, lag);
  FlowRef index = flow_history_index(work, &moments);
  flow_history_add(&lags->history, work, &moments, index, import_at(lags, work, &lifted, lineup, index).words);
  return terms;
}
