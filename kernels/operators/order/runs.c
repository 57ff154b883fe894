#include "kernels/operators/order/runs.h"

#include "common/batch/keeping.h"
#include "common/batch/scanning.h"
#include "common/batch/store.h"
#include "kernels/operators/annotation.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/statistics/samples.h"
#include "kernels/operators/summary.h"

enum { MOST_ROWS = 1 << 26 };

/* Finding runs */

static guint count_words(const FlowRunScan *scan) {
  return flow_reduction_word(&scan->reduction, scan->reduction.n_folds);
}

void flow_run_scan_init(FlowRunScan *scan, const FlowAggregation *aggregation, gboolean finds_ends) {
  const FlowReduction *own = flow_aggregation_reduction(aggregation);
  FlowFold *folds = g_new(FlowFold, own->n_folds + 1);
  for (guint fold = 0; fold <= own->n_folds; fold++)
    folds[fold] = fold < own->n_folds ? own->folds[fold] : FLOW_FOLD_MAXIMUM;
  *scan = (FlowRunScan){.reduction = {own->n_key_words, own->n_folds + (finds_ends ? 1 : 0), folds}, finds_ends};
}

void flow_run_scan_clear(FlowRunScan *scan) {
  flow_carry_clear(&scan->open);
  g_free((gpointer)scan->reduction.folds);
}

static FlowRef next_row_number(FlowWorkspace *work, gint64 first_row) {
  FlowRef number = flow_build_binary(work->builder, FLOW_OP_ADD, flow_build_index(work->builder),
                                     flow_work_i64(work, first_row + 1));
  return flow_build_cast(work->builder, FLOW_TYPE_U64, number);
}

FlowArrays *flow_run_scan_advance(FlowRunScan *scan, FlowWorkspace *work, gint64 rows, const FlowLiftedRow *row) {
  const FlowRef *words = row->words;
  if (scan->finds_ends)
    words = flow_work_join(work, words, count_words(scan) - 1, &(FlowRef){next_row_number(work, scan->rows)}, 1);
  FlowScanning scanning = {
      FLOW_SCAN_RUNS, rows, &scan->reduction, row->kept, words, &scan->open, .expected_runs = scan->last_count};
  FlowArrays *ended = flow_work_fold_runs(work, &scanning);
  scan->last_count = ended->rows;
  scan->rows += rows;
  scan->has_open_run |= ended->rows > 0;
  return ended;
}

FlowArrays *flow_run_scan_finish(FlowRunScan *scan, FlowWorkspace *work) {
  if (scan->rows == 0)
    return flow_work_arrays(work, NULL, count_words(scan));
  const FlowRef *words = flow_work_read_carry(work, &scan->open, &scan->reduction, flow_build_index(work->builder));
  FlowRef exists = scan->has_open_run ? flow_build_bool(work->builder, TRUE)
                                      : flow_build_cast(work->builder, FLOW_TYPE_BOOL, words[count_words(scan)]);
  return flow_work_select(work, 1, exists, words, count_words(scan));
}

void flow_run_scan_list(FlowRunScan *scan, guint word, GArray *held) {
  flow_keeper_hold_carry(held, &scan->open, &scan->reduction, word);
}

FlowRef flow_run_scan_find(FlowWorkspace *work, const FlowArrays *runs, gint64 first_row) {
  FlowRef number = next_row_number(work, first_row);
  return flow_work_search(work, &runs->at[runs->count - 1], number, flow_work_bounds(work, runs)).low;
}

gint64 flow_run_scan_fetch_end(FlowWorkspace *work, const FlowArrays *runs) {
  g_autofree FlowScalar *last = g_new0(FlowScalar, runs->count);
  if (runs->rows > 0)
    flow_work_fetch(work, runs, runs->rows - 1, last);
  return last[runs->count - 1].i;
}

/* The operator */

typedef struct {
  FlowTransform base;
  FlowAggregation *aggregation; /* the summary's, if there is one */
  FlowRunScan scan;
  FlowSamples *samples; /* or NULL. A value's tag is its run's number. */
  gint64 n_ended;
  FlowStream *stream;

  FlowSummary *summary;

  /* Or, when it broadcasts: */
  FlowAnnotation *annotation;
  FlowSchema *input;
  GPtrArray *held; /* batches of the open run's rows */
} Runs;

static gboolean list_words(gpointer data, guint word, GArray *held, GError **error) {
  Runs *runs = data;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(runs->stream);
  if (!runs->samples || !flow_samples_list_values(runs->samples, work, word, held))
    flow_run_scan_list(&runs->scan, word, held);
  return flow_workspace_check(work, error);
}

typedef struct {
  gint64 first, count;
} RunNumbers;

static FlowMembership place_value(gpointer data, FlowWorkspace *work, const FlowRef *tags) {
  const RunNumbers *ended = data;
  FlowBuilder *builder = work->builder;
  FlowRef run = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_cast(builder, FLOW_TYPE_I64, tags[0]),
                                  flow_work_i64(work, ended->first));
  FlowRef is_due = flow_build_binary(builder, FLOW_OP_LESS, run, flow_work_i64(work, ended->count));
  return (FlowMembership){is_due, {run, run}, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, is_due)};
}

/* The records with their statistics in place of their ends, if there are any. */
static const FlowArrays *add_statistics(Runs *runs, FlowWorkspace *work, const FlowArrays *ended) {
  if (!runs->samples || ended->rows == 0)
    return ended;
  RunNumbers numbers = {runs->n_ended, ended->rows};
  runs->n_ended += ended->rows;
  return flow_samples_complete(runs->samples, work, ended, ended->count - 1,
                               &(FlowEndedGroups){ended->rows, place_value, .data = &numbers});
}

static gboolean annotate(Runs *runs, FlowWorkspace *work, const FlowBatch *batch, const FlowArrays *ended, FlowRef run,
                         GPtrArray *output, GError **error) {
  guint n_keys = flow_aggregation_count_keys(runs->aggregation);
  guint n_columns = flow_aggregation_schema(runs->aggregation)->n_fields;
  g_autofree FlowTerm *terms = g_new(FlowTerm, n_columns);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, n_columns);
  flow_aggregation_finish(runs->aggregation, work->builder, flow_work_read(work, ended, &run), terms);
  for (guint i = n_keys; i < n_columns; i++)
    dictionaries[i] = flow_aggregation_strings(runs->aggregation, i);
  return flow_annotation_give(runs->annotation, work, batch, terms + n_keys, dictionaries + n_keys, output, error);
}

/* Gives a row for each run that has ended, or the rows that were held, which are of the first. */
static gboolean give(Runs *runs, FlowWorkspace *work, const FlowArrays *ended, GPtrArray *output, GError **error) {
  if (runs->summary)
    return flow_summary_give(runs->summary, work, ended->rows, NULL, flow_work_read(work, ended, NULL), output, error);
  if (!flow_workspace_check(work, error))
    return FALSE;
  for (guint i = 0; i < runs->held->len && ended->rows > 0; i++) {
    g_autoptr(FlowWorkspace) own = flow_workspace_new(work->stream);
    if (!annotate(runs, own, runs->held->pdata[i], ended, flow_build_i64(own->builder, 0), output, error))
      return FALSE;
  }
  if (ended->rows > 0)
    g_ptr_array_set_size(runs->held, 0);
  return TRUE;
}

/* Gives the batch's rows whose runs have ended, and holds the rest. */
static gboolean broadcast(Runs *runs, FlowWorkspace *work, const FlowBatch *batch, const FlowArrays *ended,
                          const FlowArrays *records, GPtrArray *output, GError **error) {
  gint64 first_row = runs->scan.rows - batch->view.rows;
  gint64 end = flow_run_scan_fetch_end(work, ended);
  gint64 ready = MAX(end - first_row, 0);
  if (ready > 0) {
    g_autoptr(FlowBatch) part = flow_batch_slice(batch, 0, ready);
    if (!annotate(runs, work, part, records, flow_run_scan_find(work, ended, first_row), output, error))
      return FALSE;
  }
  g_autoptr(FlowBatch) rest = flow_batch_slice(batch, ready, batch->view.rows - ready);
  if (!flow_workspace_check(work, error))
    return FALSE;
  gboolean copies = rest->view.rows > 0 && flow_batch_is_lent(batch);
  g_autoptr(FlowBatch) kept = (copies ? flow_batch_copy : flow_batch_apply_predicate)(rest, work->stream, error);
  if (kept && kept->view.rows > 0)
    g_ptr_array_add(runs->held, flow_batch_keep(kept));
  return kept != NULL;
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Runs *runs = (Runs *)transform;
  if (batch->view.rows == 0)
    return TRUE;
  runs->stream = stream;
  g_auto(FlowView) lifted = {0};
  if (!flow_aggregation_lift(runs->aggregation, batch, &(FlowKeeper){stream, .list = list_words, .data = runs}, &lifted,
                             error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowLiftedRow row = flow_aggregation_import(runs->aggregation, work, &lifted, NULL);
  gint64 first_row = runs->scan.rows;
  const FlowArrays *ended = flow_run_scan_advance(&runs->scan, work, lifted.rows, &row);
  if (runs->samples) {
    FlowRef run = flow_build_binary(work->builder, FLOW_OP_ADD, flow_run_scan_find(work, ended, first_row),
                                    flow_work_i64(work, runs->n_ended));
    run = flow_build_cast(work->builder, FLOW_TYPE_U64, run);
    flow_samples_add(runs->samples, work, lifted.rows, row.kept, &run, &row);
  }
  const FlowArrays *records = add_statistics(runs, work, ended);
  return give(runs, work, records, output, error) &&
         (runs->summary || broadcast(runs, work, batch, ended, records, output, error));
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Runs *runs = (Runs *)transform;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  return give(runs, work, add_statistics(runs, work, flow_run_scan_finish(&runs->scan, work)), output, error);
}

/* Rows that are held have the old columns. */
static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Runs *runs = (Runs *)transform;
  Runs *other = (Runs *)successor;
  return runs->summary ? flow_summary_take_input(runs->summary, other->summary)
                       : flow_schema_equal(runs->input, other->input);
}

static void free_runs(FlowTransform *transform) {
  Runs *runs = (Runs *)transform;
  flow_run_scan_clear(&runs->scan);
  g_clear_pointer(&runs->samples, flow_samples_free);
  g_ptr_array_unref(runs->held);
  flow_schema_unref(runs->input);
  g_clear_pointer(&runs->annotation, flow_annotation_free);
  if (runs->summary)
    flow_summary_free(runs->summary);
  else if (runs->aggregation)
    flow_aggregation_free(runs->aggregation);
  g_free(runs);
}

static FlowSchema *set_up_summary(Runs *runs, const char *expr, const char *by, FlowParameters *parameters,
                                  GError **error) {
  runs->summary = flow_summary_new(runs->input, expr, by, parameters, error);
  if (!runs->summary || !flow_summary_seal(runs->summary, NULL, parameters, FLOW_RECORDS_DROP_KEYS, error))
    return NULL;
  runs->aggregation = runs->summary->aggregation;
  return flow_projection_schema(runs->summary->results);
}

static gboolean take_call(gpointer aggregation, const FlowSyntax *call, FlowType *type, GError **error) {
  guint column = 0;
  if (!flow_aggregation_add(aggregation, call, &column, error))
    return FALSE;
  *type = flow_aggregation_schema(aggregation)->fields[column].type;
  return TRUE;
}

static FlowSchema *set_up_annotation(Runs *runs, const char *expr, const char *by, FlowParameters *parameters,
                                     GError **error) {
  g_autoptr(GPtrArray) keys = flow_parse_items(by, error);
  runs->aggregation = keys ? flow_aggregation_new(runs->input, keys, parameters, error) : NULL;
  if (runs->aggregation)
    runs->annotation = flow_annotation_new(runs->input, NULL, expr, parameters, take_call, runs->aggregation, error);
  if (!runs->annotation)
    return NULL;
  flow_aggregation_seal(runs->aggregation, FLOW_RECORDS_DROP_KEYS);
  return flow_annotation_schema(runs->annotation);
}

FlowTransform *flow_runs_new(FlowSchema *input, const char *expr, const char *by, gboolean broadcasts,
                             FlowParameters *parameters, GError **error) {
  static const FlowTransformClass methods = {process, drain, carry_on, .free = free_runs};
  Runs *runs = g_new(Runs, 1);
  *runs = (Runs){{&methods, .most_rows = MOST_ROWS},
                 .input = flow_schema_ref(input),
                 .held = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref)};
  g_autoptr(FlowTransform) transform = &runs->base;
  FlowSchema *schema = (broadcasts ? set_up_annotation : set_up_summary)(runs, expr, by, parameters, error);
  if (!schema)
    return NULL;
  transform->schema = flow_schema_ref(schema);
  runs->samples = flow_samples_new(runs->aggregation, 1);
  flow_run_scan_init(&runs->scan, runs->aggregation, broadcasts || runs->samples);
  return g_steal_pointer(&transform);
}
