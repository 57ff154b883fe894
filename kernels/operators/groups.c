#include "kernels/operators/groups.h"

#include "kernels/operators/aggregates.h"
#include "kernels/operators/projection.h"
#include "kernels/operators/records.h"
#include "kernels/operators/vocabulary.h"

/* A key or an aggregate's argument: one column of the projection. */
typedef struct {
  const FlowSyntax *syntax; /* of an argument, while aggregates are being added */
  FlowArgument lifted;
  FlowVocabulary *vocabulary; /* of a string */
  FlowRange seen;             /* of a key, over all batches */
  gboolean has_nulls;
} Column;

typedef struct {
  FlowAggregate aggregate;
  guint argument; /* the column whose strings the result has, if it is a string */
} Result;

/* The slots of the lifting stage. */
#define SLOT_FIRST_ORDINAL 0U
#define SLOT_CODES(column) (1U + 3U * (column))
#define SLOT_RANKS(column) (2U + 3U * (column))
#define SLOT_LAST_RANK(column) (3U + 3U * (column))

struct FlowGroups {
  FlowProjection *projection;
  GArray *columns; /* of Column, keys first */
  guint n_keys;
  FlowKeyLayout *layout;
  FlowLifting lifting;
  GArray *results; /* of Result */
  FlowSchema *schema;

  /* Made when they are sealed. */
  FlowStage *stage;
  FlowBinding *bindings;
  FlowReduction reduction;

  FlowReducer *reducer; /* made for the first batch */
  gint64 rows;
};

static Column *column_at(const FlowGroups *groups, guint index) {
  return &g_array_index(groups->columns, Column, index);
}

static const FlowLift *lift_at(const FlowGroups *groups, guint fold) {
  return &g_array_index(groups->lifting.lifts, FlowLift, fold);
}

static FlowArgument lift_column(FlowBuilder *builder, guint index, FlowType type) {
  FlowArgument lifted = {type, flow_build_input_column(builder, index, type), 0, 0};
  FlowRef value = lifted.term.value;
  if (type != FLOW_TYPE_STRING) {
    lifted.rising = flow_build_order(builder, flow_build_one_zero(builder, value));
    lifted.falling = flow_build_unary(builder, FLOW_OP_BIT_NOT, lifted.rising);
    return lifted;
  }
  lifted.term.value = flow_build_lookup(builder, FLOW_OP_GATHER, type, SLOT_CODES(index), value);
  lifted.rising = flow_build_bits(builder, flow_build_lookup(builder, FLOW_OP_GATHER, type, SLOT_RANKS(index), value));
  FlowRef past_last = flow_build_binary(builder, FLOW_OP_ADD, flow_build_u64(builder, 1),
                                        flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_U64, SLOT_LAST_RANK(index)));
  lifted.falling = flow_build_binary(builder, FLOW_OP_SUBTRACT, past_last, lifted.rising);
  return lifted;
}

static gboolean add_column(FlowGroups *groups, const char *key_name, const FlowSyntax *syntax, GError **error) {
  if (!flow_projection_add(groups->projection, key_name ? key_name : "", syntax, key_name != NULL, error))
    return FALSE;
  guint index = groups->columns->len;
  FlowType type = flow_projection_schema(groups->projection)->fields[index].type;
  Column column = {
      .syntax = key_name ? NULL : syntax,
      .lifted = lift_column(groups->lifting.builder, index, type),
      .vocabulary = type == FLOW_TYPE_STRING ? flow_vocabulary_new() : NULL,
      .seen = {G_MAXINT64, G_MININT64},
  };
  g_array_append_val(groups->columns, column);
  return TRUE;
}

FlowGroups *flow_groups_new(FlowSchema *input, const GPtrArray *keys, FlowParameters *parameters, GError **error) {
  g_autoptr(FlowGroups) groups = g_new0(FlowGroups, 1);
  FlowBuilder *builder = flow_builder_new();
  FlowRef first_ordinal = flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_I64, SLOT_FIRST_ORDINAL);
  groups->lifting = (FlowLifting){builder, g_array_new(FALSE, FALSE, sizeof(FlowLift)),
                                  flow_build_binary(builder, FLOW_OP_ADD, flow_build_index(builder), first_ordinal)};
  groups->projection = flow_projection_new(input, parameters);
  groups->columns = g_array_new(FALSE, FALSE, sizeof(Column));
  groups->results = g_array_new(FALSE, FALSE, sizeof(Result));
  groups->schema = flow_schema_new();
  groups->n_keys = keys->len;

  g_autofree FlowType *types = g_new(FlowType, keys->len);
  for (guint i = 0; i < keys->len; i++) {
    const FlowItem *key = keys->pdata[i];
    if (!add_column(groups, key->name, key->expression, error))
      return NULL;
    types[i] = column_at(groups, i)->lifted.type;
    flow_schema_append(groups->schema, key->name, types[i]);
  }
  flow_projection_forget_names(groups->projection);
  groups->layout = flow_key_layout_new(types, keys->len);
  return g_steal_pointer(&groups);
}

void flow_groups_free(FlowGroups *groups) {
  if (groups->reducer)
    flow_stream_backend(groups->reducer->stream)->reducer_free(groups->reducer);
  g_free((gpointer)groups->reduction.folds);
  g_free(groups->bindings);
  g_clear_pointer(&groups->stage, flow_stage_free);
  for (guint i = 0; i < groups->columns->len; i++)
    g_clear_pointer(&column_at(groups, i)->vocabulary, flow_vocabulary_free);
  flow_projection_free(groups->projection);
  g_array_unref(groups->columns);
  g_clear_pointer(&groups->layout, flow_key_layout_free);
  flow_builder_free(groups->lifting.builder);
  g_array_unref(groups->lifting.lifts);
  g_array_unref(groups->results);
  flow_schema_unref(groups->schema);
  g_free(groups);
}

static gboolean find_argument(FlowGroups *groups, const FlowSyntax *syntax, guint *index, GError **error) {
  for (*index = groups->n_keys; *index < groups->columns->len; ++*index)
    if (flow_syntax_equal(column_at(groups, *index)->syntax, syntax))
      return TRUE;
  return add_column(groups, NULL, syntax, error);
}

gboolean flow_groups_add_aggregate(FlowGroups *groups, const FlowSyntax *call, guint *column, GError **error) {
  Result result = {0};
  if (!flow_aggregate_find(&result.aggregate, call, error))
    return FALSE;
  guint indices[FLOW_AGGREGATE_MOST_ARGUMENTS] = {0};
  FlowArgument arguments[FLOW_AGGREGATE_MOST_ARGUMENTS] = {0};
  for (guint i = 0; i < call->operands->len; i++) {
    if (!find_argument(groups, call->operands->pdata[i], &indices[i], error))
      return FALSE;
    arguments[i] = column_at(groups, indices[i])->lifted;
  }
  if (!flow_aggregate_lift(&result.aggregate, call, arguments, &groups->lifting, error))
    return FALSE;
  result.argument = indices[0];
  g_array_append_val(groups->results, result);
  *column = groups->schema->n_fields;
  flow_schema_append(groups->schema, "", result.aggregate.type);
  return TRUE;
}

gboolean flow_groups_take_input(FlowGroups *groups, FlowGroups *other) {
  FlowProjection *projection = other->projection;
  if (!flow_schema_equal(flow_projection_schema(groups->projection), flow_projection_schema(projection)))
    return FALSE;
  other->projection = groups->projection;
  groups->projection = projection;
  return TRUE;
}

FlowSchema *flow_groups_schema(const FlowGroups *groups) {
  return groups->schema;
}

/* Tells a string column's vocabulary where records will hold its strings. */
static void find_holders(FlowGroups *groups, guint index) {
  const Column *column = column_at(groups, index);
  if (index < groups->n_keys)
    flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_KEY, 0);
  FlowRef code = flow_build_bits(groups->lifting.builder, column->lifted.term.value);
  for (guint fold = 0; fold < groups->reduction.n_folds; fold++) {
    const FlowLift *lift = lift_at(groups, fold);
    guint word = flow_reduction_word(&groups->reduction, fold);
    if (lift->fold != FLOW_FOLD_PICK)
      continue;
    if (lift->operand == code)
      flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_CODE, word + FLOW_PICK_VALUE);
    if (lift->order == column->lifted.rising)
      flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_RANK, word + FLOW_PICK_ORDER);
    if (lift->order == column->lifted.falling)
      flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_REVERSE_RANK, word + FLOW_PICK_ORDER);
  }
}

void flow_groups_seal(FlowGroups *groups) {
  flow_projection_seal(groups->projection);
  FlowBuilder *builder = groups->lifting.builder;
  guint n_folds = groups->lifting.lifts->len;
  FlowFold *folds = g_new(FlowFold, n_folds);
  const FlowReduction *reduction = &groups->reduction;
  groups->reduction = (FlowReduction){flow_key_layout_words(groups->layout), n_folds, folds};

  guint n_roots = FLOW_ROOT_CONDITION(reduction, n_folds);
  g_autofree FlowRef *roots = g_new(FlowRef, n_roots);
  g_autofree FlowTerm *keys = g_new(FlowTerm, groups->n_keys);
  roots[FLOW_ROOT_PREDICATE] = flow_build_leaf(builder, FLOW_OP_INPUT, FLOW_TYPE_BOOL, FLOW_ROOT_PREDICATE);
  for (guint key = 0; key < groups->n_keys; key++)
    keys[key] = column_at(groups, key)->lifted.term;
  flow_key_layout_pack(groups->layout, builder, keys, &roots[FLOW_ROOT_KEY(0)]);
  for (guint fold = 0; fold < n_folds; fold++) {
    const FlowLift *lift = lift_at(groups, fold);
    folds[fold] = lift->fold;
    roots[FLOW_ROOT_CONDITION(reduction, fold)] = lift->condition;
    roots[FLOW_ROOT_OPERAND(reduction, fold)] = lift->operand;
    roots[FLOW_ROOT_ORDER(reduction, fold)] = lift->order;
  }
  groups->stage = flow_stage_new(builder, roots, n_roots);
  groups->bindings = g_new0(FlowBinding, SLOT_CODES(groups->columns->len));
  for (guint i = 0; i < groups->columns->len; i++)
    if (column_at(groups, i)->vocabulary)
      find_holders(groups, i);
}

static gboolean start(FlowGroups *groups, FlowStream *stream, GError **error) {
  groups->reducer = flow_stream_backend(stream)->reducer_new(stream, &groups->reduction, error);
  return groups->reducer != NULL;
}

static gboolean bind_strings(FlowGroups *groups, const FlowBatch *columns, guint index, GError **error) {
  const Column *column = column_at(groups, index);
  if (!flow_vocabulary_meet(column->vocabulary, columns, index, groups->reducer, error))
    return FALSE;
  groups->bindings[SLOT_CODES(index)] = column->vocabulary->codes;
  groups->bindings[SLOT_RANKS(index)] = column->vocabulary->ranks;
  groups->bindings[SLOT_LAST_RANK(index)].scalar.u = flow_dictionary_size(column->vocabulary->strings);
  return TRUE;
}

/* How many distinct keys there can be so far, this batch included, without looking at any row. */
static gint64 bound_keys(FlowGroups *groups, const FlowGraph *graph) {
  double bound = 1;
  for (guint key = 0; key < groups->n_keys; key++) {
    Column *column = column_at(groups, key);
    FlowRange range = flow_graph_root(graph, FLOW_ROOT_VALUE(key))->range;
    if (column->vocabulary)
      range = (FlowRange){0, MAX((gint64)flow_dictionary_size(column->vocabulary->strings) - 1, 0)};
    column->seen = (FlowRange){MIN(column->seen.low, range.low), MAX(column->seen.high, range.high)};
    column->has_nulls = column->has_nulls || !flow_node_is_true(flow_graph_root(graph, FLOW_ROOT_VALID(key)));
    bound *= (double)((guint64)column->seen.high - (guint64)column->seen.low) + 1 + column->has_nulls;
  }
  return bound < MIN((double)groups->rows, 0x1p53) ? (gint64)bound : groups->rows;
}

gboolean flow_groups_add(FlowGroups *groups, const FlowBatch *batch, FlowStream *stream, GError **error) {
  if (batch->view.rows == 0)
    return TRUE;
  if (!groups->reducer && !start(groups, stream, error))
    return FALSE;
  g_autoptr(FlowBatch) columns = flow_projection_apply(groups->projection, batch, stream, error);
  if (!columns)
    return FALSE;
  for (guint i = 0; i < groups->columns->len; i++)
    if (column_at(groups, i)->vocabulary && !bind_strings(groups, columns, i, error))
      return FALSE;
  groups->bindings[SLOT_FIRST_ORDINAL].scalar.i = groups->rows - batch->view.start;
  groups->rows += batch->view.rows;
  g_auto(FlowView) view = {0};
  flow_stage_apply(groups->stage, &columns->view, groups->bindings, &view);
  return flow_stream_backend(stream)->reducer_add(groups->reducer, &view, bound_keys(groups, columns->view.graph),
                                                  error);
}

static FlowView view_records(const FlowGroups *groups, const FlowRecords *records, const FlowBinding *order) {
  const FlowReduction *reduction = &groups->reduction;
  guint n_words = flow_reduction_word(reduction, reduction->n_folds);
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *words = g_new(FlowRef, n_words);
  g_autofree FlowBinding *bindings = g_new(FlowBinding, n_words + 1);
  flow_records_build_words(records, order, n_words, builder, words, bindings);
  g_autofree const FlowRef **states = g_new(const FlowRef *, reduction->n_folds);
  for (guint fold = 0; fold < reduction->n_folds; fold++)
    states[fold] = &words[flow_reduction_word(reduction, fold)];

  guint n_columns = groups->schema->n_fields;
  g_autofree FlowTerm *terms = g_new(FlowTerm, n_columns);
  g_autofree FlowRef *roots = g_new(FlowRef, FLOW_N_ROOTS(n_columns));
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(builder, TRUE);
  roots[FLOW_ROOT_ROW] = flow_build_index(builder);
  flow_key_layout_unpack(groups->layout, builder, words, terms);
  for (guint i = 0; i < n_columns; i++) {
    if (i >= groups->n_keys)
      terms[i] =
          flow_aggregate_finish(&g_array_index(groups->results, Result, i - groups->n_keys).aggregate, builder, states);
    roots[FLOW_ROOT_VALUE(i)] = terms[i].value;
    roots[FLOW_ROOT_VALID(i)] = terms[i].valid;
  }
  FlowView view = {.rows = records->count};
  flow_view_bind(&view, builder, roots, FLOW_N_ROOTS(n_columns), bindings);
  return view;
}

FlowBatch *flow_groups_finish(FlowGroups *groups, FlowStream *stream, GError **error) {
  FlowRecords records = {0};
  if ((!groups->reducer && !start(groups, stream, error)) ||
      !flow_stream_backend(stream)->reducer_finish(groups->reducer, &records, error))
    return NULL;
  g_autoptr(FlowStorage) storage = records.storage;
  flow_stream_backend(stream)->reducer_free(g_steal_pointer(&groups->reducer));

  guint n_columns = groups->schema->n_fields;
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, n_columns);
  for (guint i = 0; i < n_columns; i++) {
    guint source = i < groups->n_keys ? i : g_array_index(groups->results, Result, i - groups->n_keys).argument;
    if (groups->schema->fields[i].type == FLOW_TYPE_STRING)
      dictionaries[i] = column_at(groups, source)->vocabulary->strings;
  }
  FlowBinding order;
  if (!flow_records_sort(&records, &(FlowRecordKeys){groups->layout, groups->n_keys, dictionaries}, stream, &order,
                         error))
    return NULL;
  FlowView view = view_records(groups, &records, &order);
  g_clear_pointer(&order.storage, flow_storage_unref);
  FlowBatch *batch = flow_batch_new(groups->schema, stream->device, &view);
  for (guint i = 0; i < n_columns; i++)
    batch->dictionaries[i] = dictionaries[i] ? flow_dictionary_ref(dictionaries[i]) : NULL;
  return batch;
}
