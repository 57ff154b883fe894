/* This gives each row the number of its group, for a tally. Keys are numbered as they come if rows are held, and else
 * at the end. Runs are numbered afresh for each output, starting with the one that was open. */
#include "kernels/operators/statistics/histogram.h"

#include "common/batch/reducing.h"
#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "kernels/operators/groups.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/order/runs.h"
#include "kernels/operators/statistics/tally.h"

enum {
  MOST_ROWS_OF_RUNS = 1 << 26,
  MOST_CELLS_OF_RUNS = 1 << 22, /* in one output; a batch may end far more runs than there is memory for bins */
};

/* A batch in which runs have ended that are not yet given out. */
typedef struct {
  FlowBatch *batch;
  FlowView lifted;
  FlowArrays *ended;
  gint64 first_row;       /* of the batch, among all so far */
  gint64 runs, rows_done; /* so far */
} Backlog;

typedef struct {
  FlowTransform base;
  FlowGroups groups; /* its aggregation has the keys, and the value as an argument */
  guint value;
  gboolean has_runs;
  FlowRunScan runs;
  Backlog backlog;
  FlowTally tally;
  FlowAnnotation *annotation; /* if it broadcasts */
  gint64 rows_given;
} Histogram;

static gboolean has_keys(const Histogram *histogram) {
  return flow_aggregation_count_keys(histogram->groups.aggregation) > 0;
}

static guint count_key_words(const Histogram *histogram) {
  return flow_aggregation_reduction(histogram->groups.aggregation)->n_key_words;
}

/* Those that have numbers. */
static gint64 count_keys(const Histogram *histogram) {
  return histogram->groups.numberer ? histogram->groups.numberer->count : 0;
}

/* Histograms out */

/* `keys` has the words of each output group's key, and `numbers` its number unless that is NULL. */
static gboolean summarise(Histogram *histogram, FlowStream *stream, FlowHistograms histograms, const FlowArrays *keys,
                          const FlowArray *numbers, GPtrArray *output, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  const FlowBins *bins = &histogram->tally.bins;
  FlowSchema *schema = histogram->base.schema;
  guint n_keys = flow_aggregation_count_keys(histogram->groups.aggregation);
  FlowRef index = flow_build_index(builder);
  FlowRef count = flow_bins_count(bins, work, FLOW_TYPE_I64);
  FlowRef place = keys ? flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, index, count) : flow_build_i64(builder, 0);
  FlowRef bin = keys ? flow_build_binary(builder, FLOW_OP_MODULO, index, count) : index;
  FlowRef group = numbers ? flow_build_cast(builder, FLOW_TYPE_I64, flow_work_gather(work, numbers, place)) : place;
  FlowRef cell =
      flow_build_binary(builder, FLOW_OP_ADD, flow_build_binary(builder, FLOW_OP_MULTIPLY, group, count), bin);
  FlowBinRange edges = flow_bins_edges(bins, work, flow_bins_range(bins, work, histograms.ranges, group), bin);
  FlowRef total = flow_build_cast(builder, FLOW_TYPE_I64, flow_work_gather(work, histograms.counts->at, cell));

  g_autofree FlowTerm *terms = g_new(FlowTerm, schema->n_fields);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, schema->n_fields);
  if (keys)
    flow_aggregation_finish(histogram->groups.aggregation, builder, flow_work_read(work, keys, &place), terms);
  FlowRef yes = flow_build_bool(builder, TRUE);
  terms[n_keys] = (FlowTerm){edges.low, yes};
  terms[n_keys + 1] = (FlowTerm){edges.high, yes};
  terms[n_keys + 2] = (FlowTerm){total, yes};
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  roots[FLOW_ROOT_PREDICATE] = yes;
  roots[FLOW_ROOT_ROW] = flow_build_binary(builder, FLOW_OP_ADD, index, flow_work_i64(work, histogram->rows_given));
  for (guint i = 0; i < schema->n_fields; i++) {
    roots[FLOW_ROOT_VALUE(i)] = terms[i].value;
    roots[FLOW_ROOT_VALID(i)] = terms[i].valid;
    dictionaries[i] = i < n_keys ? flow_aggregation_strings(histogram->groups.aggregation, i) : NULL;
  }
  histogram->rows_given += histograms.counts->rows;
  g_ptr_array_add(output, flow_work_batch(work, schema, histograms.counts->rows, roots, dictionaries));
  return flow_workspace_check(work, error);
}

static gboolean give(Histogram *histogram, FlowWorkspace *work, gint64 groups, const FlowArrays *keys,
                     const FlowArray *numbers, GPtrArray *output, GError **error) {
  if (groups == 0)
    return flow_workspace_check(work, error);
  FlowHistograms histograms = flow_tally_finish(&histogram->tally, work, groups);
  if (histogram->annotation)
    return flow_tally_broadcast(&histogram->tally, work, histograms, histogram->annotation, output, error);
  return flow_workspace_check(work, error) &&
         summarise(histogram, work->stream, histograms, keys, numbers, output, error);
}

/* Runs */

static void clear_backlog(Backlog *backlog) {
  g_clear_pointer(&backlog->batch, flow_batch_unref);
  g_clear_pointer(&backlog->ended, flow_arrays_free);
  flow_view_clear(&backlog->lifted);
  *backlog = (Backlog){0};
}

/* Tallies the backlog's rows up to `end`, which are of these runs, or of the open one if that is NULL. */
static void add_backlog(Histogram *histogram, FlowWorkspace *outer, gint64 end, const FlowArrays *runs) {
  Backlog *backlog = &histogram->backlog;
  FlowWorkspace *work = flow_work_begin_part(outer);
  g_autoptr(FlowBatch) part = flow_batch_slice(backlog->batch, backlog->rows_done, end - backlog->rows_done);
  FlowView lifted = backlog->lifted;
  lifted.start += backlog->rows_done;
  FlowLiftedRow row = flow_aggregation_import(histogram->groups.aggregation, work, &lifted, NULL);
  FlowRef run = runs && runs->rows > 1 ? flow_run_scan_find(work, runs, backlog->first_row + backlog->rows_done)
                                       : flow_build_i64(work->builder, 0);
  flow_tally_add(&histogram->tally, work, part,
                 (FlowTallyRow){row.kept, run, flow_lifted_argument(&row, histogram->value)}, runs ? runs->rows : 1);
  backlog->rows_done = end;
  flow_work_end_part(outer, work, NULL);
}

static gboolean work_off_backlog(Histogram *histogram, FlowStream *stream, GPtrArray *output, GError **error) {
  Backlog *backlog = &histogram->backlog;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  gint64 count = MIN(backlog->ended->rows - backlog->runs, MOST_CELLS_OF_RUNS / histogram->tally.bins.count);
  if (count == 0) {
    add_backlog(histogram, work, backlog->batch->view.rows, NULL);
    clear_backlog(backlog);
    return flow_workspace_check(work, error);
  }
  const FlowArrays *runs = flow_work_slice(work, backlog->ended, backlog->runs, count);
  backlog->runs += count;
  gint64 end = flow_run_scan_fetch_end(work, runs) - backlog->first_row;
  add_backlog(histogram, work, MAX(end, backlog->rows_done), runs);
  return give(histogram, work, count, runs, NULL, output, error);
}

static gboolean give_more(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Histogram *histogram = (Histogram *)transform;
  while (histogram->backlog.batch && output->len == 0)
    if (!work_off_backlog(histogram, stream, output, error))
      return FALSE;
  return TRUE;
}

/* Some is left if a push was refused. */
static gboolean give_all(Histogram *histogram, FlowStream *stream, GPtrArray *output, GError **error) {
  while (histogram->backlog.batch)
    if (!work_off_backlog(histogram, stream, output, error))
      return FALSE;
  return TRUE;
}

static gboolean list_words(gpointer histogram, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  flow_run_scan_list(&((Histogram *)histogram)->runs, word, held);
  return TRUE;
}

/* Rows in */

/* A reducer gathers the keys, and needs only the batches that bring new ones. */
static FlowRef number_keys(Histogram *histogram, FlowWorkspace *work, gint64 rows, const FlowRef *roots) {
  FlowGroups *groups = &histogram->groups;
  const FlowReduction *reduction = flow_aggregation_reduction(groups->aggregation);
  gint64 known = count_keys(histogram);
  FlowRef number = flow_work_number(work, &groups->numberer, reduction->n_key_words, rows, roots);
  if (!histogram->annotation && count_keys(histogram) > known)
    flow_work_reduce(work, &groups->reducer, reduction, rows, roots);
  return number;
}

static gboolean add_batch(Histogram *histogram, FlowBatch *batch, FlowStream *stream, GError **error) {
  FlowAggregation *aggregation = histogram->groups.aggregation;
  g_auto(FlowView) lifted = {0};
  if (!flow_aggregation_lift(aggregation, batch, &(FlowKeeper){stream, .list = list_words, .data = histogram}, &lifted,
                             error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowLiftedRow row = flow_aggregation_import(aggregation, work, &lifted, NULL);
  if (histogram->has_runs) {
    gint64 first_row = histogram->runs.rows;
    const FlowArrays *ended = flow_run_scan_advance(&histogram->runs, work, lifted.rows, &row);
    if (!flow_workspace_check(work, error))
      return FALSE;
    histogram->backlog = (Backlog){flow_batch_ref(batch), .ended = flow_arrays_copy(ended), first_row};
    flow_view_copy(&histogram->backlog.lifted, &lifted);
    return TRUE;
  }
  FlowTerm value = flow_lifted_argument(&row, histogram->value);
  if (!has_keys(histogram)) {
    flow_tally_add(&histogram->tally, work, batch, (FlowTallyRow){row.kept, flow_build_i64(work->builder, 0), value},
                   1);
  } else if (flow_tally_holds_rows(&histogram->tally)) {
    FlowRef group = number_keys(histogram, work, lifted.rows, row.roots);
    flow_tally_add(&histogram->tally, work, batch, (FlowTallyRow){row.kept, group, value}, count_keys(histogram));
  } else {
    flow_tally_add_by_key(&histogram->tally, work, lifted.rows, row.roots, count_key_words(histogram), value);
  }
  return flow_workspace_check(work, error);
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Histogram *histogram = (Histogram *)transform;
  gboolean is_kept = flow_tally_holds_rows(&histogram->tally);
  g_autoptr(FlowBatch) input = is_kept ? flow_batch_hold(batch, stream, error) : flow_batch_ref(batch);
  return input && give_all(histogram, stream, output, error) &&
         (input->view.rows == 0 || add_batch(histogram, input, stream, error));
}

static void number_records(Histogram *histogram, FlowWorkspace *outer) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  const FlowArrays *records = flow_tally_take_records(&histogram->tally, work);
  FlowRef yes = flow_build_bool(work->builder, TRUE);
  const FlowRef *roots = flow_work_join(work, &yes, 1, flow_work_read(work, records, NULL), count_key_words(histogram));
  FlowRef group = number_keys(histogram, work, records->rows, roots);
  flow_tally_enter_records(&histogram->tally, work, records, group, count_keys(histogram));
  flow_work_end_part(outer, work, NULL);
}

static gboolean drain_keys(Histogram *histogram, FlowWorkspace *work, GPtrArray *output, GError **error) {
  FlowGroups *groups = &histogram->groups;
  if (histogram->tally.by_key)
    number_records(histogram, work);
  gint64 count = count_keys(histogram);
  if (histogram->annotation || count == 0)
    return give(histogram, work, count, NULL, NULL, output, error);
  const FlowRef *words = flow_groups_finish(groups, work, &count);
  const FlowArrays *keys = flow_work_store(work, count, words, count_key_words(histogram));
  FlowRef number = flow_groups_number(groups, work, count, flow_work_read(work, keys, NULL));
  return give(histogram, work, count, keys, flow_work_store(work, count, &number, 1)->at, output, error);
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Histogram *histogram = (Histogram *)transform;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  if (!has_keys(histogram))
    return give(histogram, work, 1, NULL, NULL, output, error);
  if (!histogram->has_runs)
    return drain_keys(histogram, work, output, error);
  if (!give_all(histogram, stream, output, error))
    return FALSE;
  const FlowArrays *last = flow_run_scan_finish(&histogram->runs, work);
  return give(histogram, work, last->rows, last, NULL, output, error);
}

/* Life cycle */

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  return flow_aggregation_take_input(((Histogram *)transform)->groups.aggregation,
                                     ((Histogram *)successor)->groups.aggregation);
}

static void free_histogram(FlowTransform *transform) {
  Histogram *histogram = (Histogram *)transform;
  clear_backlog(&histogram->backlog);
  flow_tally_clear(&histogram->tally);
  flow_run_scan_clear(&histogram->runs);
  flow_groups_clear(&histogram->groups);
  g_clear_pointer(&histogram->annotation, flow_annotation_free);
  g_clear_pointer(&histogram->groups.aggregation, flow_aggregation_free);
  g_free(histogram);
}

static gboolean read_value(Histogram *histogram, const FlowHistogramSettings *settings, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_items(settings->expr, error);
  if (!items)
    return FALSE;
  if (items->len > 1)
    return flow_syntax_fail(((FlowItem *)items->pdata[1])->expression, error,
                            "A histogram counts one expression. For another, use a tee and a second flowhistogram.");
  const FlowSyntax *value = ((FlowItem *)items->pdata[0])->expression;
  FlowType type = FLOW_TYPE_F64;
  if (!flow_aggregation_add_argument(histogram->groups.aggregation, value, &histogram->value, &type, error))
    return FALSE;
  if (!flow_type_is_number(type))
    return flow_syntax_fail(
        value, error, "A histogram needs a number, but this is a %s. To count %s.%s", flow_type_name(type),
        type == FLOW_TYPE_STRING ? "each string, use flowreduce with by" : "over time, use flowwindow",
        type == FLOW_TYPE_STRING ? flow_advise_on_column_type(value) : "");
  FlowBins bins = settings->bins;
  if (!flow_bins_set_type(&bins, type, error))
    return FALSE;
  flow_tally_init(&histogram->tally, &bins, settings->broadcasts);
  return TRUE;
}

static FlowSchema *describe_summary(const Histogram *histogram, const GPtrArray *keys, GError **error) {
  static const char *const own[] = {"lower", "upper", "count", NULL};
  g_autoptr(FlowSchema) schema = flow_schema_new();
  for (guint i = 0; i < keys->len; i++) {
    const FlowItem *key = keys->pdata[i];
    if (g_strv_contains(own, key->name) || flow_schema_find(schema, key->name) >= 0) {
      flow_syntax_fail(key->expression, error, "The result would have two columns named '%s'. Rename this key.",
                       key->name);
      return NULL;
    }
    flow_schema_append(schema, key->name, flow_aggregation_schema(histogram->groups.aggregation)->fields[i].type);
  }
  flow_schema_append(schema, own[0], histogram->tally.bins.type);
  flow_schema_append(schema, own[1], histogram->tally.bins.type);
  flow_schema_append(schema, own[2], FLOW_TYPE_I64);
  return g_steal_pointer(&schema);
}

static FlowSchema *describe_broadcast(Histogram *histogram, FlowSchema *input, FlowParameters *parameters,
                                      GError **error) {
  g_autoptr(FlowSchema) added = flow_schema_new();
  flow_schema_append(added, "count", FLOW_TYPE_I64);
  flow_schema_append(added, "cumulative", FLOW_TYPE_I64);
  histogram->annotation = flow_annotation_new(input, added, NULL, parameters, NULL, NULL, error);
  return histogram->annotation ? flow_schema_ref(flow_annotation_schema(histogram->annotation)) : NULL;
}

FlowTransform *flow_histogram_new(FlowSchema *input, const FlowHistogramSettings *settings, FlowParameters *parameters,
                                  GError **error) {
  static const FlowTransformClass summary_methods = {process, drain, carry_on, .free = free_histogram};
  /* Its output has every input column, and so changes with any. */
  static const FlowTransformClass broadcast_methods = {process, drain, NULL, .free = free_histogram};
  Histogram *histogram = g_new(Histogram, 1);
  *histogram = (Histogram){{.methods = settings->broadcasts ? &broadcast_methods : &summary_methods},
                           .has_runs = settings->runs};
  g_autoptr(FlowTransform) transform = &histogram->base;
  g_autoptr(GPtrArray) keys = flow_parse_optional_items(settings->by, error);
  FlowAggregation *aggregation = keys ? flow_aggregation_new(input, keys, parameters, error) : NULL;
  histogram->groups.aggregation = aggregation;
  if (!aggregation || !read_value(histogram, settings, error))
    return NULL;
  flow_aggregation_seal(aggregation, settings->runs ? FLOW_RECORDS_DROP_KEYS : FLOW_RECORDS_KEEP_KEYS);
  transform->schema = settings->broadcasts ? describe_broadcast(histogram, input, parameters, error)
                                           : describe_summary(histogram, keys, error);
  if (settings->runs) {
    flow_run_scan_init(&histogram->runs, aggregation, TRUE);
    transform->give_more = give_more;
    transform->most_rows = MOST_ROWS_OF_RUNS;
  } else if (keys->len > 0 && flow_tally_holds_rows(&histogram->tally)) {
    transform->most_rows = FLOW_MOST_NUMBERED_ROWS;
  }
  return transform->schema ? g_steal_pointer(&transform) : NULL;
}
