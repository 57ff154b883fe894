#include "kernels/operators/order/runs.h"

#include "common/batch/scanning.h"
#include "common/batch/store.h"
#include "kernels/operators/annotation.h"
#include "kernels/operators/summary.h"

enum { MOST_ROWS = 1 << 26 };

typedef struct {
  FlowTransform base;
  FlowAggregation *aggregation; /* the summary's, if there is one */
  FlowReduction reduction;      /* when it broadcasts, a last fold has the number of the row after the run's last */
  FlowCarry open;
  gint64 rows, last_count; /* of input so far, and of the runs that the last batch ended */

  FlowSummary *summary;

  /* Or, when it broadcasts: */
  FlowAnnotation *annotation;
  FlowSchema *input;
  GPtrArray *held; /* batches of the open run's rows */
} Runs;

static guint count_words(const Runs *runs) {
  return flow_reduction_word(&runs->reduction, runs->reduction.n_folds);
}

static gboolean list_words(gpointer data, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  Runs *runs = data;
  flow_keeper_hold_carry(held, &runs->open, &runs->reduction, word);
  return TRUE;
}

/* Of the row after this one, among all so far. */
static FlowRef next_row_number(const Runs *runs, FlowWorkspace *work) {
  FlowRef number = flow_build_binary(work->builder, FLOW_OP_ADD, flow_build_index(work->builder),
                                     flow_work_i64(work, runs->rows + 1));
  return flow_build_cast(work->builder, FLOW_TYPE_U64, number);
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
                          GPtrArray *output, GError **error) {
  g_autofree FlowScalar *last = g_new0(FlowScalar, ended->count);
  if (ended->rows > 0)
    flow_work_fetch(work, ended, ended->rows - 1, last);
  gint64 ready = MAX(last[ended->count - 1].i - runs->rows, 0);
  if (ready > 0) {
    g_autoptr(FlowBatch) part = flow_batch_slice(batch, 0, ready);
    const FlowArray *ends = &ended->at[ended->count - 1];
    FlowRef run = flow_work_search(work, ends, next_row_number(runs, work), flow_work_bounds(work, ended)).low;
    if (!annotate(runs, work, part, ended, run, output, error))
      return FALSE;
  }
  g_autoptr(FlowBatch) rest = flow_batch_slice(batch, ready, batch->view.rows - ready);
  g_autoptr(FlowBatch) kept =
      flow_workspace_check(work, error) ? flow_batch_apply_predicate(rest, work->stream, error) : NULL;
  if (kept && kept->view.rows > 0)
    g_ptr_array_add(runs->held, flow_batch_ref(kept));
  return kept != NULL;
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Runs *runs = (Runs *)transform;
  if (batch->view.rows == 0)
    return TRUE;
  g_auto(FlowView) lifted = {0};
  if (!flow_aggregation_lift(runs->aggregation, batch, &(FlowKeeper){stream, .list = list_words, .data = runs}, &lifted,
                             error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowLiftedRow row = flow_aggregation_import(runs->aggregation, work, &lifted, NULL);
  if (!runs->summary)
    row.words = flow_work_join(work, row.words, count_words(runs) - 1, &(FlowRef){next_row_number(runs, work)}, 1);
  FlowScanning scanning = {FLOW_SCAN_RUNS,
                           batch->view.rows,
                           &runs->reduction,
                           row.kept,
                           row.words,
                           &runs->open,
                           .expected_runs = runs->last_count};
  const FlowArrays *ended = flow_work_fold_runs(work, &scanning);
  gboolean is_given =
      give(runs, work, ended, output, error) && (runs->summary || broadcast(runs, work, batch, ended, output, error));
  runs->last_count = ended->rows;
  runs->rows += batch->view.rows;
  return is_given;
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Runs *runs = (Runs *)transform;
  if (runs->rows == 0)
    return TRUE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowRef *words = flow_work_read_carry(work, &runs->open, &runs->reduction, flow_build_index(work->builder));
  FlowRef exists = flow_build_cast(work->builder, FLOW_TYPE_BOOL, words[count_words(runs)]);
  return give(runs, work, flow_work_select(work, 1, exists, words, count_words(runs)), output, error);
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
  flow_carry_clear(&runs->open);
  g_free((gpointer)runs->reduction.folds);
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
  static const FlowTransformClass methods = {process, drain, carry_on, free_runs};
  Runs *runs = g_new(Runs, 1);
  *runs = (Runs){{&methods, .most_rows = MOST_ROWS},
                 .input = flow_schema_ref(input),
                 .held = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref)};
  g_autoptr(FlowTransform) transform = &runs->base;
  FlowSchema *schema = (broadcasts ? set_up_annotation : set_up_summary)(runs, expr, by, parameters, error);
  if (!schema)
    return NULL;
  transform->schema = flow_schema_ref(schema);
  const FlowReduction *own = flow_aggregation_reduction(runs->aggregation);
  FlowFold *folds = g_new(FlowFold, own->n_folds + 1);
  for (guint fold = 0; fold <= own->n_folds; fold++)
    folds[fold] = fold < own->n_folds ? own->folds[fold] : FLOW_FOLD_MAXIMUM;
  runs->reduction = (FlowReduction){own->n_key_words, own->n_folds + (broadcasts ? 1 : 0), folds};
  return g_steal_pointer(&transform);
}
