#include "kernels/operators/joining/broadcast.h"

#include "common/batch/keeping.h"
#include "common/types/error.h"
#include "kernels/operators/annotation.h"
#include "kernels/operators/groups.h"
#include "kernels/operators/joining/concatenate.h"

typedef struct {
  FlowBatch *batch;
  FlowView lifted; /* as the reducer took it, so its keys are the records' whatever has changed since */
} Held;

typedef struct {
  FlowTransform base;
  GPtrArray *keys;
  FlowGroups groups;
  FlowAnnotation *annotation;
  GArray *columns; /* for each call, its column in the aggregation's schema */
  GArray *held;    /* of Held */
} Broadcast;

/* The groups, in the order of their keys' words. */
typedef struct {
  const FlowArrays *keys;
  const FlowArrays *results; /* for each call, its value and then whether that is valid */
  gboolean *is_never_null;   /* for each call */
  FlowDictionary **dictionaries;
} Totals;

static void clear_held(gpointer data) {
  Held *held = data;
  g_clear_pointer(&held->batch, flow_batch_unref);
  flow_view_clear(&held->lifted);
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                        GError **error) {
  Broadcast *broadcast = (Broadcast *)transform;
  g_autoptr(FlowBatch) kept = flow_batch_hold(batch, stream, error);
  if (!kept || kept->view.rows == 0)
    return kept != NULL;
  g_array_append_vals(broadcast->held, &(Held){.batch = flow_batch_keep(kept)}, 1);
  FlowView *lifted = &g_array_index(broadcast->held, Held, broadcast->held->len - 1).lifted;
  return flow_groups_add(&broadcast->groups, kept, stream, lifted, error);
}

/* Records come in the order of their strings, but are searched by their codes. */
static const FlowRef *sort_by_words(FlowAggregation *aggregation, FlowWorkspace *work, const FlowRef *words,
                                    gint64 count) {
  gboolean has_strings = FALSE;
  for (guint key = 0; key < flow_aggregation_count_keys(aggregation); key++)
    has_strings |= flow_aggregation_schema(aggregation)->fields[key].type == FLOW_TYPE_STRING;
  if (!has_strings)
    return words;
  const FlowReduction *reduction = flow_aggregation_reduction(aggregation);
  g_autofree guint *bits = g_new(guint, reduction->n_key_words);
  for (guint word = 0; word < reduction->n_key_words; word++)
    bits[word] = flow_key_layout_bits(flow_aggregation_layout(aggregation), word);
  guint n_words = flow_reduction_word(reduction, reduction->n_folds) + flow_aggregation_count_statistics(aggregation);
  const FlowArrays *records = flow_work_store(work, count, words, n_words);
  const FlowArrays *order =
      flow_work_sort(work, count, flow_work_read(work, records, NULL), bits, reduction->n_key_words);
  FlowRef place = flow_work_column(work, order->at);
  return flow_work_read(work, records, &place);
}

static void finish_groups(Broadcast *broadcast, FlowWorkspace *work, Totals *totals) {
  FlowAggregation *aggregation = broadcast->groups.aggregation;
  gint64 count = 0;
  const FlowRef *words = flow_groups_finish(&broadcast->groups, work, &count);
  words = sort_by_words(aggregation, work, words, count);
  g_autofree FlowTerm *terms = g_new(FlowTerm, flow_aggregation_schema(aggregation)->n_fields);
  flow_aggregation_finish(aggregation, work->builder, words, terms);
  guint n_calls = broadcast->columns->len;
  FlowRef *results = flow_work_refs(work, 2 * n_calls);
  for (gsize call = 0; call < n_calls; call++) {
    guint column = g_array_index(broadcast->columns, guint, call);
    results[2 * call] = terms[column].value;
    results[2 * call + 1] = terms[column].valid;
    totals->is_never_null[call] = flow_node_is_true(flow_builder_node(work->builder, terms[column].valid));
    totals->dictionaries[call] = flow_aggregation_strings(aggregation, column);
  }
  guint n_key_words = flow_aggregation_reduction(aggregation)->n_key_words;
  totals->keys = flow_work_store(work, n_key_words > 0 ? count : 0, words, n_key_words);
  totals->results = flow_work_store(work, count, results, 2 * n_calls);
}

static gboolean give(Broadcast *broadcast, const Held *held, const Totals *totals, FlowStream *stream,
                     GPtrArray *output, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowRef *roots = flow_work_import(work, &held->lifted, NULL);
  FlowBounds group = flow_work_bounds(work, totals->results);
  for (guint word = 0; word < totals->keys->count; word++)
    group = flow_work_search(work, &totals->keys->at[word], roots[FLOW_ROOT_KEY(word)], group);
  const FlowRef *results = flow_work_read(work, totals->results, &group.low);
  g_autofree FlowTerm *terms = g_new(FlowTerm, broadcast->columns->len);
  for (gsize call = 0; call < broadcast->columns->len; call++)
    terms[call] = (FlowTerm){results[2 * call], totals->is_never_null[call] ? flow_build_bool(work->builder, TRUE)
                                                                            : results[2 * call + 1]};
  return flow_annotation_give(broadcast->annotation, work, held->batch, terms, totals->dictionaries, output, error);
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Broadcast *broadcast = (Broadcast *)transform;
  if (broadcast->held->len == 0)
    return TRUE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  g_autofree gboolean *is_never_null = g_new(gboolean, broadcast->columns->len);
  g_autofree FlowDictionary **dictionaries = g_new(FlowDictionary *, broadcast->columns->len);
  Totals totals = {.is_never_null = is_never_null, .dictionaries = dictionaries};
  finish_groups(broadcast, work, &totals);
  gboolean is_good = flow_workspace_check(work, error);
  for (guint i = 0; is_good && i < broadcast->held->len && totals.results->rows > 0; i++)
    is_good = give(broadcast, &g_array_index(broadcast->held, Held, i), &totals, stream, output, error);
  g_array_set_size(broadcast->held, 0);
  return is_good;
}

static void free_broadcast(FlowTransform *transform) {
  Broadcast *broadcast = (Broadcast *)transform;
  flow_groups_clear(&broadcast->groups);
  g_array_unref(broadcast->held);
  g_array_unref(broadcast->columns);
  g_clear_pointer(&broadcast->groups.aggregation, flow_aggregation_free);
  g_clear_pointer(&broadcast->annotation, flow_annotation_free);
  g_clear_pointer(&broadcast->keys, g_ptr_array_unref);
  g_free(broadcast);
}

static gboolean take_call(gpointer data, const FlowSyntax *call, FlowType *type, GError **error) {
  Broadcast *broadcast = data;
  guint column = 0;
  if (!flow_aggregation_add(broadcast->groups.aggregation, call, &column, error))
    return FALSE;
  g_array_append_val(broadcast->columns, column);
  *type = flow_aggregation_schema(broadcast->groups.aggregation)->fields[column].type;
  return TRUE;
}

FlowTransform *flow_broadcast_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                                  GError **error) {
  static const FlowTransformClass methods = {.process = process, .drain = drain, .free = free_broadcast};
  Broadcast *broadcast = g_new0(Broadcast, 1);
  g_autoptr(FlowTransform) transform = &broadcast->base;
  transform->methods = &methods;
  broadcast->columns = g_array_new(FALSE, FALSE, sizeof(guint));
  broadcast->held = g_array_new(FALSE, FALSE, sizeof(Held));
  g_array_set_clear_func(broadcast->held, clear_held);
  broadcast->keys = flow_parse_optional_items(by, error);
  if (broadcast->keys)
    broadcast->groups.aggregation = flow_aggregation_new(input, broadcast->keys, parameters, error);
  if (broadcast->groups.aggregation)
    broadcast->annotation = flow_annotation_new(input, NULL, expr, parameters, take_call, broadcast, error);
  if (!broadcast->annotation)
    return NULL;
  if (broadcast->columns->len == 0) {
    flow_fail(error, FLOW_ERROR_SETTING,
              "There is nothing to broadcast. Use an aggregate in expr, as in \"z = x - avg(x)\".");
    return NULL;
  }
  flow_aggregation_seal(broadcast->groups.aggregation, FLOW_RECORDS_IN_REDUCER);
  transform->most_rows = flow_groups_most_rows(&broadcast->groups);
  transform->schema = flow_schema_ref(flow_annotation_schema(broadcast->annotation));
  return g_steal_pointer(&transform);
}
