#include "kernels/operators/order/running.h"

#include "common/batch/store.h"
#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "kernels/operators/annotation.h"
#include "kernels/operators/order/lags.h"
#include "kernels/operators/order/smoothing.h"

/* The time to compile a scan for a GPU grows as the square of its folds, so many calls are dealt to several. The last
 * takes all that are left, since each costs the host time for every column of the input. */
enum { CALLS_OF_A_PART = 8, MOST_PARTS = 64 };

typedef enum { FROM_RECORD, FROM_PRIOR_RECORD, FROM_SMOOTHING, FROM_LAGS } Source;

typedef struct {
  Source source;
  guint number; /* of the aggregation's column, the smoothing or the lag */
} Call;

/* One scan, for some calls that follow each other. */
typedef struct {
  GArray *calls;                /* of Call */
  FlowAggregation *aggregation; /* with runs it has the keys, which the scan then tells apart itself */
  GArray *smoothings;           /* of FlowSmoothing */
  FlowReduction reduction;      /* the aggregation's, then a fold for each smoothing */
  FlowCarry carry;
} Part;

typedef struct {
  FlowTransform base;
  FlowSchema *input;     /* while calls are being taken */
  const GPtrArray *keys; /* likewise: those of runs */
  FlowParameters *parameters;
  FlowLanes *lanes;
  FlowLags *lags;
  GPtrArray *parts; /* at least one */
  FlowAnnotation *annotation;
} Running;

static Part *part_at(const Running *running, guint number) {
  return running->parts->pdata[number];
}

static const FlowSmoothing *smoothing_at(const Part *part, guint number) {
  return &g_array_index(part->smoothings, FlowSmoothing, number);
}

static guint smoothing_word(const Part *part, guint number) {
  return flow_reduction_word(&part->reduction, part->reduction.n_folds - part->smoothings->len + number);
}

static gboolean list_words(gpointer data, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  Part *part = data;
  flow_keeper_hold_carry(held, &part->carry, &part->reduction, word);
  return TRUE;
}

static FlowRef *list_row_words(const Part *part, FlowWorkspace *work, const FlowLiftedRow *row) {
  FlowRef *words = flow_work_refs(work, smoothing_word(part, part->smoothings->len));
  memcpy(words, row->words, smoothing_word(part, 0) * sizeof *words);
  for (guint i = 0; i < part->smoothings->len; i++)
    flow_smoothing_lift(smoothing_at(part, i), work->builder, row, words + smoothing_word(part, i));
  return words;
}

/* What calls read of one of the two records. It is built when the first does. */
typedef struct {
  const FlowRef *words;
  FlowTerm *columns; /* the aggregation's */
} Reading;

static FlowTerm finish_call(const Part *part, FlowWorkspace *work, const FlowLiftedRow *row, Call call,
                            Reading *reading) {
  if (!reading->words)
    reading->words = flow_work_states(work, call.source == FROM_PRIOR_RECORD ? FLOW_OP_PRIOR_STATE : FLOW_OP_STATE,
                                      &part->reduction);
  if (call.source == FROM_SMOOTHING)
    return flow_smoothing_finish(smoothing_at(part, call.number), work->builder, row,
                                 reading->words + smoothing_word(part, call.number));
  if (!reading->columns) {
    reading->columns =
        flow_work_allocate(work, flow_aggregation_schema(part->aggregation)->n_fields * sizeof(FlowTerm));
    flow_aggregation_finish_row(part->aggregation, work->builder, reading->words, row, reading->columns);
  }
  return reading->columns[call.number];
}

/* What the parts share for one batch. */
typedef struct {
  const FlowBatch *batch;
  FlowLineup lineup;
  FlowLags *lags;
  const FlowTerm *lagged; /* NULL if there are no lags */
} Input;

/* Writes a term and a dictionary for each of the part's calls. */
static void scan(Part *part, FlowWorkspace *work, const Input *input, FlowTerm *terms, FlowDictionary **dictionaries) {
  g_auto(FlowView) lifted = {0};
  FlowKeeper keeper = {work->stream, .list = list_words, .data = part};
  if (work->error || !flow_aggregation_lift(part->aggregation, input->batch, &keeper, &lifted, &work->error))
    return;
  FlowScanning scanning = flow_lineup_scanning(&input->lineup, work, &part->reduction, &part->carry);
  FlowLiftedRow row = flow_aggregation_import(part->aggregation, work, &lifted, scanning.place);
  scanning.kept = row.kept;
  scanning.words = list_row_words(part, work, &row);

  Reading readings[2] = {0};
  for (guint i = 0; i < part->calls->len; i++) {
    Call call = g_array_index(part->calls, Call, i);
    terms[i] = input->lagged && call.source == FROM_LAGS
                   ? input->lagged[call.number]
                   : finish_call(part, work, &row, call, &readings[call.source == FROM_PRIOR_RECORD]);
  }
  flow_work_scan_terms(work, &scanning, terms, part->calls->len);
  for (guint i = 0; i < part->calls->len; i++) {
    Call call = g_array_index(part->calls, Call, i);
    FlowAggregation *source = call.source == FROM_LAGS ? flow_lags_aggregation(input->lags) : part->aggregation;
    if (call.source != FROM_SMOOTHING)
      dictionaries[i] = flow_aggregation_strings_of_rows(source, call.number, work, input->lineup.rows, &terms[i]);
  }
}

static gboolean scan_parts(Running *running, const FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                           GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  gboolean has_lags = flow_lags_count(running->lags) > 0;
  gboolean has_runs = part_at(running, 0)->reduction.n_key_words > 0;
  FlowLineup whole = {.rows = batch->view.rows};
  FlowLineup lineup = has_lags || !has_runs ? flow_lanes_line_up(running->lanes, work, batch) : whole;
  Input input = {batch, has_runs ? whole : lineup, running->lags,
                 has_lags ? flow_lags_find(running->lags, work, batch, &lineup) : NULL};
  guint n_calls = flow_annotation_count_calls(running->annotation);
  g_autofree FlowTerm *terms = g_new(FlowTerm, n_calls);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, n_calls);
  for (guint i = 0, first = 0; i < running->parts->len; first += part_at(running, i++)->calls->len)
    scan(part_at(running, i), work, &input, terms + first, dictionaries + first);
  return flow_workspace_check(work, error) &&
         flow_annotation_give(running->annotation, work, batch, terms, dictionaries, output, error);
}

static gboolean process(FlowTransform *transform, FlowBatch *input, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Running *running = (Running *)transform;
  for (guint part = 0; part < running->parts->len; part++)
    for (guint i = 0; i < part_at(running, part)->smoothings->len; i++)
      if (!flow_smoothing_check(smoothing_at(part_at(running, part), i), running->parameters, error))
        return FALSE;
  g_autoptr(FlowBatch) batch =
      flow_lags_count(running->lags) > 0 ? flow_batch_apply_predicate(input, stream, error) : flow_batch_ref(input);
  return batch && (batch->view.rows == 0 || scan_parts(running, batch, stream, output, error));
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Running *running = (Running *)transform;
  Running *other = (Running *)successor;
  if (running->parts->len != other->parts->len || !flow_lanes_take_input(running->lanes, other->lanes) ||
      !flow_lags_take_input(running->lags, other->lags))
    return FALSE;
  for (guint i = 0; i < running->parts->len; i++)
    if (!flow_aggregation_take_input(part_at(running, i)->aggregation, part_at(other, i)->aggregation))
      return FALSE;
  flow_annotation_swap(running->annotation, other->annotation);
  return TRUE;
}

static void free_part(gpointer data) {
  Part *part = data;
  flow_carry_clear(&part->carry);
  g_free((gpointer)part->reduction.folds);
  flow_aggregation_free(part->aggregation);
  g_array_unref(part->smoothings);
  g_array_unref(part->calls);
  g_free(part);
}

static void free_running(FlowTransform *transform) {
  Running *running = (Running *)transform;
  g_clear_pointer(&running->annotation, flow_annotation_free);
  g_ptr_array_unref(running->parts);
  g_clear_pointer(&running->lanes, flow_lanes_free);
  flow_lags_free(running->lags);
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

static gboolean take_lag(Running *running, Part *part, const FlowSyntax *syntax, Call *call, FlowType *type,
                         GError **error) {
  gint64 rows = 1;
  if (!read_distance(running, syntax, &rows, error))
    return FALSE;
  if (rows > 1) {
    *call = (Call){FROM_LAGS, flow_lags_count(running->lags)};
    return flow_lags_add(running->lags, syntax->operands->pdata[0], rows, type, error);
  }
  call->source = rows == 0 ? FROM_RECORD : FROM_PRIOR_RECORD;
  return flow_aggregation_add_end(part->aggregation, syntax->operands->pdata[0], TRUE, &call->number, error);
}

/* The one that takes the next call. */
static Part *find_part(Running *running, GError **error) {
  guint count = running->parts->len;
  if (count == MOST_PARTS || (count > 0 && part_at(running, count - 1)->calls->len < CALLS_OF_A_PART))
    return part_at(running, count - 1);
  FlowAggregation *aggregation = flow_aggregation_new(running->input, running->keys, running->parameters, error);
  if (!aggregation)
    return NULL;
  Part *part = g_new(Part, 1);
  *part = (Part){g_array_new(FALSE, FALSE, sizeof(Call)), aggregation,
                 .smoothings = g_array_new(FALSE, FALSE, sizeof(FlowSmoothing))};
  g_ptr_array_add(running->parts, part);
  return part;
}

static gboolean take_call(gpointer data, const FlowSyntax *syntax, FlowType *type, GError **error) {
  Running *running = data;
  Call call = {.source = FROM_RECORD};
  Part *part = find_part(running, error);
  if (!part || !flow_aggregate_refuse_statistic(syntax, "flowscan", error))
    return FALSE;
  if (g_str_equal(syntax->text, "ema")) {
    FlowSmoothing smoothing;
    if (!flow_smoothing_init(&smoothing, syntax, running->input, running->parameters, part->aggregation, error))
      return FALSE;
    call = (Call){FROM_SMOOTHING, part->smoothings->len};
    g_array_append_val(part->smoothings, smoothing);
    *type = smoothing.type;
  } else if (g_str_equal(syntax->text, "lag") ? !take_lag(running, part, syntax, &call, type, error)
                                              : !flow_aggregation_add(part->aggregation, syntax, &call.number, error)) {
    return FALSE;
  }
  if (call.source == FROM_RECORD || call.source == FROM_PRIOR_RECORD)
    *type = flow_aggregation_row_type(part->aggregation, call.number);
  g_array_append_val(part->calls, call);
  return TRUE;
}

static void seal(Part *part) {
  flow_aggregation_seal(part->aggregation, FLOW_RECORDS_DROP_KEYS);
  const FlowReduction *own = flow_aggregation_reduction(part->aggregation);
  guint n_folds = own->n_folds + part->smoothings->len;
  FlowFold *folds = g_new(FlowFold, n_folds);
  for (guint fold = 0; fold < n_folds; fold++)
    folds[fold] = fold < own->n_folds ? own->folds[fold] : FLOW_FOLD_AFFINE;
  part->reduction = (FlowReduction){own->n_key_words, n_folds, folds};
}

FlowTransform *flow_running_new(FlowSchema *input, const char *expr, const char *by, gboolean runs,
                                FlowParameters *parameters, GError **error) {
  static const FlowTransformClass methods = {.process = process, .carry_on = carry_on, .free = free_running};
  Running *running = g_new(Running, 1);
  *running = (Running){{.methods = &methods},
                       input,
                       .parameters = flow_parameters_ref(parameters),
                       flow_lanes_new(input, by, runs, parameters, error),
                       flow_lags_new(input, parameters),
                       g_ptr_array_new_with_free_func(free_part)};
  g_autoptr(FlowTransform) transform = &running->base;
  g_autoptr(GPtrArray) keys = running->lanes ? flow_parse_optional_items(runs ? by : NULL, error) : NULL;
  running->keys = keys;
  if (keys)
    running->annotation = flow_annotation_new(input, NULL, expr, parameters, take_call, running, error);
  if (!running->annotation || !flow_annotation_check_calls(running->annotation, error))
    return NULL;
  flow_lags_seal(running->lags);
  for (guint i = 0; i < running->parts->len; i++)
    seal(part_at(running, i));
  running->input = NULL;
  running->keys = NULL;
  transform->schema = flow_schema_ref(flow_annotation_schema(running->annotation));
  transform->most_rows = flow_lanes_most_rows(running->lanes);
  return g_steal_pointer(&transform);
}
