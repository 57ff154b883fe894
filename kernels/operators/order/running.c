#include "kernels/operators/order/running.h"

#include "common/batch/store.h"
#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "kernels/operators/annotation.h"
#include "kernels/operators/order/lags.h"
#include "kernels/operators/order/smoothing.h"

typedef enum { FROM_RECORD, FROM_PRIOR_RECORD, FROM_SMOOTHING, FROM_LAGS } Source;

typedef struct {
  Source source;
  guint number; /* of the aggregation's column, the smoothing or the lag */
} Call;

typedef struct {
  FlowTransform base;
  FlowSchema *input; /* while calls are being taken */
  FlowParameters *parameters;
  FlowLanes *lanes;
  FlowAggregation *aggregation; /* with runs it has the keys, which the scan then tells apart itself */
  GArray *smoothings;           /* of FlowSmoothing */
  FlowLags *lags;
  GArray *calls; /* of Call */
  FlowAnnotation *annotation;
  FlowReduction reduction; /* the aggregation's, then a fold for each smoothing */
  FlowCarry carry;
} Running;

static const FlowSmoothing *smoothing_at(const Running *running, guint number) {
  return &g_array_index(running->smoothings, FlowSmoothing, number);
}

static guint smoothing_word(const Running *running, guint number) {
  return flow_reduction_word(&running->reduction, running->reduction.n_folds - running->smoothings->len + number);
}

static gboolean list_words(gpointer data, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  Running *running = data;
  flow_keeper_hold_carry(held, &running->carry, &running->reduction, word);
  return TRUE;
}

static FlowRef *list_row_words(const Running *running, FlowWorkspace *work, const FlowLiftedRow *row) {
  FlowRef *words = flow_work_refs(work, smoothing_word(running, running->smoothings->len));
  memcpy(words, row->words, smoothing_word(running, 0) * sizeof *words);
  for (guint i = 0; i < running->smoothings->len; i++)
    flow_smoothing_lift(smoothing_at(running, i), work->builder, row, words + smoothing_word(running, i));
  return words;
}

/* What calls read of one of the two records. It is built when the first does. */
typedef struct {
  const FlowRef *words;
  FlowTerm *columns; /* the aggregation's */
} Reading;

static FlowTerm finish_call(Running *running, FlowWorkspace *work, const FlowLiftedRow *row, Call call,
                            Reading *reading) {
  if (!reading->words)
    reading->words = flow_work_states(work, call.source == FROM_PRIOR_RECORD ? FLOW_OP_PRIOR_STATE : FLOW_OP_STATE,
                                      &running->reduction);
  if (call.source == FROM_SMOOTHING)
    return flow_smoothing_finish(smoothing_at(running, call.number), work->builder, row,
                                 reading->words + smoothing_word(running, call.number));
  if (!reading->columns) {
    reading->columns =
        flow_work_allocate(work, flow_aggregation_schema(running->aggregation)->n_fields * sizeof(FlowTerm));
    flow_aggregation_finish_row(running->aggregation, work->builder, reading->words, row, reading->columns);
  }
  return reading->columns[call.number];
}

static gboolean scan(Running *running, FlowWorkspace *work, const FlowBatch *batch, const FlowView *lifted,
                     GPtrArray *output, GError **error) {
  gboolean has_lags = flow_lags_count(running->lags) > 0;
  gboolean has_runs = running->reduction.n_key_words > 0;
  FlowLineup whole = {.rows = batch->view.rows};
  FlowLineup lineup = has_lags || !has_runs ? flow_lanes_line_up(running->lanes, work, batch) : whole;
  const FlowTerm *lagged = has_lags ? flow_lags_find(running->lags, work, batch, &lineup) : NULL;
  if (!flow_workspace_check(work, error))
    return FALSE;
  FlowScanning scanning = flow_lineup_scanning(has_runs ? &whole : &lineup, work, &running->reduction, &running->carry);
  FlowLiftedRow row = flow_aggregation_import(running->aggregation, work, lifted, scanning.place);
  scanning.kept = row.kept;
  scanning.words = list_row_words(running, work, &row);

  g_autofree FlowTerm *terms = g_new(FlowTerm, running->calls->len);
  Reading readings[2] = {0};
  for (guint i = 0; i < running->calls->len; i++) {
    Call call = g_array_index(running->calls, Call, i);
    terms[i] = lagged && call.source == FROM_LAGS
                   ? lagged[call.number]
                   : finish_call(running, work, &row, call, &readings[call.source == FROM_PRIOR_RECORD]);
  }
  flow_work_scan_terms(work, &scanning, terms, running->calls->len);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, running->calls->len);
  for (guint i = 0; i < running->calls->len; i++) {
    Call call = g_array_index(running->calls, Call, i);
    FlowAggregation *source = call.source == FROM_LAGS ? flow_lags_aggregation(running->lags) : running->aggregation;
    if (call.source != FROM_SMOOTHING)
      dictionaries[i] = flow_aggregation_strings_of_rows(source, call.number, work, batch->view.rows, &terms[i]);
  }
  return flow_annotation_give(running->annotation, work, batch, terms, dictionaries, output, error);
}

static gboolean process(FlowTransform *transform, FlowBatch *input, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Running *running = (Running *)transform;
  for (guint i = 0; i < running->smoothings->len; i++)
    if (!flow_smoothing_check(smoothing_at(running, i), running->parameters, error))
      return FALSE;
  g_autoptr(FlowBatch) batch =
      flow_lags_count(running->lags) > 0 ? flow_batch_apply_predicate(input, stream, error) : flow_batch_ref(input);
  if (!batch || batch->view.rows == 0)
    return batch != NULL;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  g_auto(FlowView) lifted = {0};
  FlowKeeper keeper = {stream, .list = list_words, .data = running};
  return flow_aggregation_lift(running->aggregation, batch, &keeper, &lifted, error) &&
         scan(running, work, batch, &lifted, output, error);
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Running *running = (Running *)transform;
  Running *other = (Running *)successor;
  if (!flow_lanes_take_input(running->lanes, other->lanes) || !flow_lags_take_input(running->lags, other->lags) ||
      !flow_aggregation_take_input(running->aggregation, other->aggregation))
    return FALSE;
  flow_annotation_swap(running->annotation, other->annotation);
  return TRUE;
}

static void free_running(FlowTransform *transform) {
  Running *running = (Running *)transform;
  flow_carry_clear(&running->carry);
  g_free((gpointer)running->reduction.folds);
  g_clear_pointer(&running->annotation, flow_annotation_free);
  g_clear_pointer(&running->aggregation, flow_aggregation_free);
  g_clear_pointer(&running->lanes, flow_lanes_free);
  flow_lags_free(running->lags);
  g_array_unref(running->smoothings);
  g_array_unref(running->calls);
  flow_parameters_unref(running->parameters);
  g_free(running);
}

static gboolean read_distance(const Running *running, const FlowSyntax *call, gint64 *rows, GError **error) {
  if (call->operands->len < 1 || call->operands->len > 2)
    return flow_syntax_fail(call, error, "lag takes one or two arguments. Write lag(x, n), as in lag(x, 1).");
  if (call->operands->len == 1)
    return TRUE;
  const FlowSyntax *distance = call->operands->pdata[1];
  if (distance->has_unit)
    return flow_syntax_fail(distance, error,
                            "lag counts rows, but this is a duration. For the earliest value within a length of time, "
                            "use first(x) in flowrolling.");
  g_autoptr(FlowProgram) program = flow_program_new(running->input, running->parameters);
  FlowValue value = {0};
  FlowConstant constant = {0};
  if (!flow_check(program, distance, &value, error))
    return FALSE;
  if (!flow_value_as_integer(program, &value) || !flow_program_get_constant(program, &value, &constant) ||
      constant.is_null || (*rows = flow_op_compute_cast(FLOW_TYPE_I64, constant.type, constant.value).i) < 0)
    return flow_syntax_fail(
        value.place, error,
        "The distance of lag must be a constant whole number of rows, 0 or more, and no parameter.");
  return TRUE;
}

static gboolean take_lag(Running *running, const FlowSyntax *syntax, Call *call, FlowType *type, GError **error) {
  gint64 rows = 1;
  if (!read_distance(running, syntax, &rows, error))
    return FALSE;
  if (rows > 1) {
    *call = (Call){FROM_LAGS, flow_lags_count(running->lags)};
    return flow_lags_add(running->lags, syntax->operands->pdata[0], rows, type, error);
  }
  call->source = rows == 0 ? FROM_RECORD : FROM_PRIOR_RECORD;
  return flow_aggregation_add_end(running->aggregation, syntax->operands->pdata[0], TRUE, &call->number, error);
}

static gboolean take_call(gpointer data, const FlowSyntax *syntax, FlowType *type, GError **error) {
  Running *running = data;
  Call call = {.source = FROM_RECORD};
  if (!flow_aggregate_refuse_statistic(syntax, "flowscan", error))
    return FALSE;
  if (g_str_equal(syntax->text, "ema")) {
    FlowSmoothing smoothing;
    if (!flow_smoothing_init(&smoothing, syntax, running->input, running->parameters, running->aggregation, error))
      return FALSE;
    call = (Call){FROM_SMOOTHING, running->smoothings->len};
    g_array_append_val(running->smoothings, smoothing);
    *type = smoothing.type;
  } else if (g_str_equal(syntax->text, "lag")
                 ? !take_lag(running, syntax, &call, type, error)
                 : !flow_aggregation_add(running->aggregation, syntax, &call.number, error)) {
    return FALSE;
  }
  if (call.source == FROM_RECORD || call.source == FROM_PRIOR_RECORD)
    *type = flow_aggregation_row_type(running->aggregation, call.number);
  g_array_append_val(running->calls, call);
  return TRUE;
}

static void seal(Running *running) {
  flow_lags_seal(running->lags);
  flow_aggregation_seal(running->aggregation, FLOW_RECORDS_DROP_KEYS);
  const FlowReduction *own = flow_aggregation_reduction(running->aggregation);
  guint n_folds = own->n_folds + running->smoothings->len;
  FlowFold *folds = g_new(FlowFold, n_folds);
  for (guint fold = 0; fold < n_folds; fold++)
    folds[fold] = fold < own->n_folds ? own->folds[fold] : FLOW_FOLD_AFFINE;
  running->reduction = (FlowReduction){own->n_key_words, n_folds, folds};
  running->input = NULL;
}

FlowTransform *flow_running_new(FlowSchema *input, const char *expr, const char *by, gboolean runs,
                                FlowParameters *parameters, GError **error) {
  static const FlowTransformClass methods = {.process = process, .carry_on = carry_on, .free = free_running};
  Running *running = g_new(Running, 1);
  *running = (Running){{.methods = &methods},
                       input,
                       flow_parameters_ref(parameters),
                       flow_lanes_new(input, by, runs, parameters, error),
                       .smoothings = g_array_new(FALSE, FALSE, sizeof(FlowSmoothing)),
                       .lags = flow_lags_new(input, parameters),
                       .calls = g_array_new(FALSE, FALSE, sizeof(Call))};
  g_autoptr(FlowTransform) transform = &running->base;
  g_autoptr(GPtrArray) keys = running->lanes ? flow_parse_optional_items(runs ? by : NULL, error) : NULL;
  running->aggregation = keys ? flow_aggregation_new(input, keys, parameters, error) : NULL;
  if (running->aggregation)
    running->annotation = flow_annotation_new(input, NULL, expr, parameters, take_call, running, error);
  if (!running->annotation || !flow_annotation_check_calls(running->annotation, error))
    return NULL;
  seal(running);
  transform->schema = flow_schema_ref(flow_annotation_schema(running->annotation));
  transform->most_rows = flow_lanes_most_rows(running->lanes);
  return g_steal_pointer(&transform);
}
