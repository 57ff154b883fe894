/* Van Herk's method, for any positions: time is cut into buckets as long as the window, so a window is the end of one
 * bucket and the start of the next. A scan gives the starts, and a scan backwards the ends. Nothing is ever subtracted.
 *
 * Most of a long batch with no time and no keys goes through a sliding scan instead, which is one pass. */
#include "kernels/operators/order/rolling.h"

#include "common/batch/store.h"
#include "common/types/error.h"
#include "kernels/operators/annotation.h"
#include "kernels/operators/order/combine.h"
#include "kernels/operators/order/history.h"

enum { PIECE_ROWS = 1 << 22, LEAST_SLIDING_ROWS = 1 << 13, ALIGNMENT = 64 };

typedef struct {
  FlowTransform base;
  FlowLanes *lanes;
  FlowAggregation *aggregation; /* a column for each call, then for the count of rows if that is needed */
  FlowAnnotation *annotation;
  gint64 least_rows;
  FlowTimeline timeline;
  FlowHistory history;
  FlowReduction by_bucket; /* the aggregation's folds, with the bucket as key */
  FlowCarry starts;
} Rolling;

static guint count_words(const Rolling *rolling) {
  return flow_reduction_word(rolling->history.reduction, rolling->history.reduction->n_folds);
}

static gboolean list_words(gpointer data, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  Rolling *rolling = data;
  flow_keeper_hold_carry(held, &rolling->starts, &rolling->by_bucket, 1 + word);
  flow_history_list(&rolling->history, word, held);
  return TRUE;
}

static gboolean lift(Rolling *rolling, FlowWorkspace *work, const FlowBatch *batch, FlowView *lifted) {
  FlowKeeper keeper = {work->stream, .list = list_words, .data = rolling};
  return flow_aggregation_lift(rolling->aggregation, batch, &keeper, lifted, &work->error);
}

/* A term for each call, from the words of a window. */
static FlowTerm *finish(const Rolling *rolling, FlowWorkspace *work, const FlowRef *words, const FlowLiftedRow *row,
                        gboolean may_be_short) {
  FlowBuilder *builder = work->builder;
  guint n_calls = flow_annotation_count_calls(rolling->annotation);
  FlowTerm *terms = flow_work_allocate(work, (n_calls + 1) * sizeof *terms);
  flow_aggregation_finish_row(rolling->aggregation, builder, words, row, terms);
  for (guint i = 0; i < n_calls && may_be_short && rolling->least_rows > 1; i++) {
    FlowRef is_enough = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_i64(builder, rolling->least_rows),
                                          terms[n_calls].value);
    terms[i].valid = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, terms[i].valid, is_enough);
  }
  return terms;
}

static gboolean give(Rolling *rolling, FlowWorkspace *work, const FlowScanning *scanning, FlowTerm *terms,
                     const FlowBatch *batch, GPtrArray *output, GError **error) {
  guint n_calls = flow_annotation_count_calls(rolling->annotation);
  flow_work_scan_terms(work, scanning, terms, n_calls);
  g_autofree FlowDictionary **dictionaries = g_new(FlowDictionary *, n_calls);
  for (guint i = 0; i < n_calls; i++)
    dictionaries[i] = flow_aggregation_strings_of_rows(rolling->aggregation, i, work, batch->view.rows, &terms[i]);
  return flow_annotation_give(rolling->annotation, work, batch, terms, dictionaries, output, error);
}

/* The rows as a layer of history. */
static FlowArrays *scan_backwards(const Rolling *rolling, FlowWorkspace *work, const FlowView *lifted,
                                  const FlowMoments *moments) {
  const FlowLineup *lineup = moments->lineup;
  FlowRef index = flow_build_binary(work->builder, FLOW_OP_SUBTRACT, flow_work_i64(work, lineup->rows - 1),
                                    flow_build_index(work->builder));
  FlowLiftedRow row =
      flow_aggregation_import(rolling->aggregation, work, lifted, flow_lineup_position(lineup, work, &index));
  FlowRef group = flow_lineup_group(lineup, work, &index);
  FlowRef position = flow_moments_position(moments, work, &index);
  FlowRef keys[] = {group, flow_timeline_bucket(&rolling->timeline, work, position)};
  FlowReduction reduction = {2, rolling->by_bucket.n_folds, rolling->by_bucket.folds};
  guint n_words = count_words(rolling);
  FlowScanning scanning = {FLOW_SCAN_ROWS, lineup->rows, &reduction, flow_build_bool(work->builder, TRUE),
                           .words = flow_work_join(work, keys, 2, row.words, n_words)};
  const FlowRef *entry = flow_work_join(work, (FlowRef[]){group, position}, FLOW_ENTRY_WORDS,
                                        flow_work_states(work, FLOW_OP_STATE, &reduction) + 2, n_words);
  return flow_work_reverse(work, flow_work_scan(work, &scanning, entry, FLOW_ENTRY_WORDS + n_words));
}

/* With no `output`, the rows are only taken in. */
static gboolean roll(Rolling *rolling, const FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                     gboolean remembers, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  g_auto(FlowView) lifted = {0};
  if (!lift(rolling, work, batch, &lifted))
    return flow_workspace_check(work, error);
  FlowTimeline *timeline = &rolling->timeline;
  FlowLineup lineup = flow_lanes_line_up(rolling->lanes, work, batch);
  FlowScanning starts = flow_lineup_scanning(&lineup, work, &rolling->by_bucket, &rolling->starts);
  FlowLiftedRow row = flow_aggregation_import(rolling->aggregation, work, &lifted, starts.place);
  FlowMoments moments = flow_timeline_advance(timeline, work, &lineup, &row);
  FlowRef position = flow_moments_position(&moments, work, NULL);
  FlowRecall recall = {flow_lineup_group(&lineup, work, NULL), flow_timeline_earliest(timeline, work, position),
                       flow_timeline_bucket(timeline, work, position)};
  starts.words = flow_work_join(work, &recall.end_bucket, 1, row.words, count_words(rolling));

  const FlowArrays *present = scan_backwards(rolling, work, &lifted, &moments);
  const FlowArrays *ends =
      output ? flow_history_recall(&rolling->history, work, &moments, lineup.rows, present, &recall) : NULL;
  if (remembers) {
    FlowRef index = flow_history_index(work, &moments);
    flow_history_add(&rolling->history, work, &moments, index,
                     flow_work_read(work, present, &index) + FLOW_ENTRY_WORDS);
  }
  if (!output) {
    flow_work_scan(work, &starts, NULL, 0);
    return flow_workspace_check(work, error);
  }
  const FlowRef *window = flow_work_combine(work, rolling->history.reduction, flow_work_read(work, ends, NULL),
                                            flow_work_states(work, FLOW_OP_STATE, &rolling->by_bucket) + 1);
  return give(rolling, work, &starts, finish(rolling, work, window, &row, TRUE), batch, output, error);
}

/* The rows from `first` to `end`. Later rows reach those of the last piece only if `goes_on`. */
static gboolean roll_pieces(Rolling *rolling, const FlowBatch *batch, gint64 first, gint64 end, FlowStream *stream,
                            GPtrArray *output, gboolean goes_on, GError **error) {
  for (; first < end; first += PIECE_ROWS) {
    g_autoptr(FlowBatch) piece = flow_batch_slice(batch, first, MIN(end - first, PIECE_ROWS));
    if (!roll(rolling, piece, stream, output, goes_on || end - first > PIECE_ROWS, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean slide(Rolling *rolling, const FlowBatch *batch, gint64 first, FlowStream *stream, GPtrArray *output,
                      GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  g_auto(FlowView) lifted = {0};
  if (!lift(rolling, work, batch, &lifted))
    return flow_workspace_check(work, error);
  const FlowReduction *reduction = rolling->history.reduction;
  FlowLiftedRow row = flow_aggregation_import(rolling->aggregation, work, &lifted, NULL);
  FlowScanning scanning = {FLOW_SCAN_SLIDING, batch->view.rows, reduction,
                           row.kept,          row.words,        .window = rolling->timeline.reach.i,
                           .first = first};
  FlowTerm *terms = finish(rolling, work, flow_work_states(work, FLOW_OP_STATE, reduction), &row, FALSE);
  g_autoptr(FlowBatch) body = flow_batch_slice(batch, first, batch->view.rows - first);
  return give(rolling, work, &scanning, terms, body, output, error);
}

/* How many rows come before those that a sliding scan takes; all if it takes none. */
static gint64 count_head(const Rolling *rolling, gint64 rows) {
  gint64 size = rolling->timeline.reach.i;
  if (rolling->timeline.time.is_set || flow_lanes_have_keys(rolling->lanes) || size < 2 ||
      size > FLOW_SLIDING_MOST_ROWS || count_words(rolling) > FLOW_SLIDING_MOST_WORDS)
    return rows;
  gint64 head = (size + FLOW_SLIDING_MARGIN + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return rows < MAX(4 * head, LEAST_SLIDING_ROWS) ? rows : head;
}

static gboolean process(FlowTransform *transform, FlowBatch *input, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Rolling *rolling = (Rolling *)transform;
  g_autoptr(FlowBatch) batch = flow_batch_apply_predicate(input, stream, error);
  if (!batch)
    return FALSE;
  gint64 rows = batch->view.rows;
  gint64 head = count_head(rolling, rows);
  if (!roll_pieces(rolling, batch, 0, head, stream, output, head == rows, error))
    return FALSE;
  if (head == rows)
    return TRUE;
  /* The tail starts in a later bucket than the head ended in, so the carry of starts need not be cleared. */
  gint64 tail = (rows - rolling->timeline.reach.i) / ALIGNMENT * ALIGNMENT;
  flow_history_forget(&rolling->history);
  rolling->timeline.rows += tail - head;
  return slide(rolling, batch, head, stream, output, error) &&
         roll_pieces(rolling, batch, tail, rows, stream, NULL, TRUE, error);
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Rolling *rolling = (Rolling *)transform;
  Rolling *other = (Rolling *)successor;
  if (!flow_lanes_take_input(rolling->lanes, other->lanes) ||
      !flow_aggregation_take_input(rolling->aggregation, other->aggregation))
    return FALSE;
  flow_annotation_swap(rolling->annotation, other->annotation);
  return TRUE;
}

static void free_rolling(FlowTransform *transform) {
  Rolling *rolling = (Rolling *)transform;
  flow_carry_clear(&rolling->starts);
  flow_history_clear(&rolling->history);
  flow_timeline_clear(&rolling->timeline);
  g_clear_pointer(&rolling->annotation, flow_annotation_free);
  g_clear_pointer(&rolling->aggregation, flow_aggregation_free);
  g_clear_pointer(&rolling->lanes, flow_lanes_free);
  g_free(rolling);
}

static gboolean take_call(gpointer aggregation, const FlowSyntax *call, FlowType *type, GError **error) {
  guint column = 0;
  if (!flow_aggregate_refuse_statistic(call, "flowrolling", error) ||
      !flow_aggregation_add(aggregation, call, &column, error))
    return FALSE;
  *type = flow_aggregation_row_type(aggregation, column);
  return TRUE;
}

static gboolean read_size(Rolling *rolling, const FlowRollingSettings *settings, GError **error) {
  FlowTimeline *timeline = &rolling->timeline;
  if (!flow_time_init(&timeline->time, settings->time, rolling->aggregation, error) ||
      !flow_extent_read("size", settings->size, &timeline->time, FALSE, &timeline->reach, error))
    return FALSE;
  timeline->bucket = timeline->reach;
  rolling->least_rows = settings->least_rows;
  if (!timeline->time.is_set && settings->least_rows > timeline->reach.i)
    return flow_fail(error, FLOW_ERROR_SETTING, "min-rows is above size, which is %s, so every result would be null.",
                     settings->size);
  return TRUE;
}

FlowTransform *flow_rolling_new(FlowSchema *input, const FlowRollingSettings *settings, FlowParameters *parameters,
                                GError **error) {
  static const FlowTransformClass methods = {.process = process, .carry_on = carry_on, .free = free_rolling};
  Rolling *rolling = g_new0(Rolling, 1);
  rolling->base.methods = &methods;
  g_autoptr(FlowTransform) transform = &rolling->base;
  rolling->aggregation = flow_aggregation_new_keyless(input, parameters);
  rolling->lanes = flow_lanes_new(input, settings->by, settings->runs, parameters, error);
  if (rolling->lanes)
    rolling->annotation =
        flow_annotation_new(input, NULL, settings->expr, parameters, take_call, rolling->aggregation, error);
  g_autoptr(FlowSyntax) count = flow_parse_expression("count()", NULL);
  if (!rolling->annotation || !flow_annotation_check_calls(rolling->annotation, error) ||
      !read_size(rolling, settings, error) ||
      (rolling->least_rows > 1 && !flow_aggregation_add(rolling->aggregation, count, &(guint){0}, error)))
    return NULL;
  flow_aggregation_seal(rolling->aggregation, FLOW_RECORDS_DROP_KEYS);
  const FlowReduction *reduction = flow_aggregation_reduction(rolling->aggregation);
  flow_history_init(&rolling->history, reduction);
  rolling->by_bucket = (FlowReduction){1, reduction->n_folds, reduction->folds};
  transform->schema = flow_schema_ref(flow_annotation_schema(rolling->annotation));
  transform->most_rows = flow_lanes_most_rows(rolling->lanes);
  return g_steal_pointer(&transform);
}
