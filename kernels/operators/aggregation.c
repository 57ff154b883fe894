#include "kernels/operators/aggregation.h"

#include "kernels/operators/projection.h"
#include "kernels/operators/vocabulary.h"

/* A key or an aggregate's argument: one column of the projection. */
typedef struct {
  FlowArgument lifted;
  FlowVocabulary *vocabulary; /* of a string */
  FlowRange seen;             /* of a key, over all batches */
  gboolean has_nulls;
} Column;

typedef struct {
  FlowAggregate aggregate;
  guint arguments[FLOW_AGGREGATE_MOST_ARGUMENTS]; /* columns; the last is repeated if there are fewer */
  guint statistic;                                /* its number, if it is one */
} Result;

/* The slots of the lifting stage. */
#define SLOT_FIRST_ORDINAL 0U
#define SLOT_CODES(column) (1U + 2U * (column))
#define SLOT_RANKS(column) (2U + 2U * (column))

struct FlowAggregation {
  FlowProjection *projection;
  GArray *columns; /* of Column, keys first */
  guint n_keys;
  GHashTable *arguments; /* the columns that follow, from 1, by their syntax; used only while aggregates are added */
  FlowKeyLayout *layout;
  FlowLifting lifting;
  GArray *results;    /* of Result */
  GArray *statistics; /* of FlowStatistic */
  FlowSchema *schema;

  /* Made when they are sealed. */
  FlowStage *stage;
  FlowBinding *bindings;
  FlowReduction reduction;

  gint64 rows; /* lifted so far */
};

static Column *column_at(const FlowAggregation *aggregation, guint index) {
  return &g_array_index(aggregation->columns, Column, index);
}

static const FlowLift *lift_at(const FlowAggregation *aggregation, guint fold) {
  return &g_array_index(aggregation->lifting.lifts, FlowLift, fold);
}

static FlowArgument lift_column(FlowBuilder *builder, guint index, FlowType type) {
  FlowArgument lifted = {type, flow_build_input_column(builder, index, type), 0, 0};
  FlowRef value = lifted.term.value;
  if (type == FLOW_TYPE_STRING) {
    lifted.term.value = flow_build_lookup(builder, FLOW_OP_GATHER, type, SLOT_CODES(index), value);
    lifted.rising = flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_U64, SLOT_RANKS(index), value);
  } else {
    lifted.rising = flow_build_order(builder, flow_build_one_zero(builder, value));
  }
  lifted.falling = flow_build_unary(builder, FLOW_OP_BIT_NOT, lifted.rising);
  return lifted;
}

static gboolean add_column(FlowAggregation *aggregation, const char *key_name, const FlowSyntax *syntax,
                           GError **error) {
  if (!flow_projection_add(aggregation->projection, key_name ? key_name : "", syntax, key_name != NULL, error))
    return FALSE;
  guint index = aggregation->columns->len;
  FlowType type = flow_projection_schema(aggregation->projection)->fields[index].type;
  Column column = {
      .lifted = lift_column(aggregation->lifting.builder, index, type),
      .vocabulary = type == FLOW_TYPE_STRING ? flow_vocabulary_new() : NULL,
      .seen = {G_MAXINT64, G_MININT64},
  };
  g_array_append_val(aggregation->columns, column);
  return TRUE;
}

static void clear_statistic(gpointer statistic) {
  g_clear_pointer(&((FlowStatistic *)statistic)->fraction, flow_fraction_free);
}

FlowAggregation *flow_aggregation_new(FlowSchema *input, const GPtrArray *keys, FlowParameters *parameters,
                                      GError **error) {
  g_autoptr(FlowAggregation) aggregation = g_new0(FlowAggregation, 1);
  FlowBuilder *builder = flow_builder_new();
  FlowRef first_ordinal = flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_I64, SLOT_FIRST_ORDINAL);
  aggregation->lifting =
      (FlowLifting){builder, g_array_new(FALSE, FALSE, sizeof(FlowLift)),
                    flow_build_binary(builder, FLOW_OP_ADD, flow_build_index(builder), first_ordinal),
                    g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
  aggregation->projection = flow_projection_new(input, parameters);
  aggregation->columns = g_array_new(FALSE, FALSE, sizeof(Column));
  aggregation->arguments = g_hash_table_new((GHashFunc)flow_syntax_hash, (GEqualFunc)flow_syntax_equal);
  aggregation->results = g_array_new(FALSE, FALSE, sizeof(Result));
  aggregation->statistics = g_array_new(FALSE, FALSE, sizeof(FlowStatistic));
  g_array_set_clear_func(aggregation->statistics, clear_statistic);
  aggregation->schema = flow_schema_new();
  aggregation->n_keys = keys->len;

  g_autofree FlowType *types = g_new(FlowType, keys->len);
  for (guint i = 0; i < keys->len; i++) {
    const FlowItem *key = keys->pdata[i];
    if (!add_column(aggregation, key->name, key->expression, error))
      return NULL;
    types[i] = column_at(aggregation, i)->lifted.type;
    flow_schema_append(aggregation->schema, key->name, types[i]);
  }
  flow_projection_forget_names(aggregation->projection);
  aggregation->layout = flow_key_layout_new(types, keys->len);
  return g_steal_pointer(&aggregation);
}

FlowAggregation *flow_aggregation_new_keyless(FlowSchema *input, FlowParameters *parameters) {
  g_autoptr(GPtrArray) none = g_ptr_array_new();
  return flow_aggregation_new(input, none, parameters, NULL);
}

void flow_aggregation_free(FlowAggregation *aggregation) {
  g_free((gpointer)aggregation->reduction.folds);
  g_free(aggregation->bindings);
  g_clear_pointer(&aggregation->stage, flow_stage_free);
  for (guint i = 0; i < aggregation->columns->len; i++)
    g_clear_pointer(&column_at(aggregation, i)->vocabulary, flow_vocabulary_free);
  flow_projection_free(aggregation->projection);
  g_array_unref(aggregation->columns);
  g_hash_table_unref(aggregation->arguments);
  g_clear_pointer(&aggregation->layout, flow_key_layout_free);
  flow_builder_free(aggregation->lifting.builder);
  g_array_unref(aggregation->lifting.lifts);
  g_hash_table_unref(aggregation->lifting.numbers);
  g_array_unref(aggregation->results);
  g_array_unref(aggregation->statistics);
  flow_schema_unref(aggregation->schema);
  g_free(aggregation);
}

static gboolean find_argument(FlowAggregation *aggregation, const FlowSyntax *syntax, guint *index, GError **error) {
  if (!g_hash_table_contains(aggregation->arguments, syntax)) {
    if (!add_column(aggregation, NULL, syntax, error))
      return FALSE;
    g_hash_table_insert(aggregation->arguments, (gpointer)syntax, GUINT_TO_POINTER(aggregation->columns->len));
  }
  *index = GPOINTER_TO_UINT(g_hash_table_lookup(aggregation->arguments, syntax)) - 1;
  return TRUE;
}

gboolean flow_aggregation_add_argument(FlowAggregation *aggregation, const FlowSyntax *syntax, guint *argument,
                                       FlowType *type, GError **error) {
  if (!find_argument(aggregation, syntax, argument, error))
    return FALSE;
  *type = column_at(aggregation, *argument)->lifted.type;
  return TRUE;
}

static guint add_result(FlowAggregation *aggregation, const Result *result) {
  g_array_append_vals(aggregation->results, result, 1);
  flow_schema_append(aggregation->schema, "", result->aggregate.type);
  return aggregation->schema->n_fields - 1;
}

static gboolean add_statistic(FlowAggregation *aggregation, const FlowSyntax *call, Result *result, GError **error) {
  guint argument = result->arguments[0];
  FlowStatistic statistic = {result->aggregate.statistic, argument,
                             .type = column_at(aggregation, argument)->lifted.type};
  if (statistic.kind == FLOW_STATISTIC_QUANTILE) {
    const FlowProgram *program = flow_projection_program(aggregation->projection);
    statistic.fraction = flow_fraction_new(call->operands->pdata[1], program->input, program->parameters, error);
    if (!statistic.fraction)
      return FALSE;
  }
  result->statistic = aggregation->statistics->len;
  g_array_append_val(aggregation->statistics, statistic);
  return TRUE;
}

gboolean flow_aggregation_add(FlowAggregation *aggregation, const FlowSyntax *call, guint *column, GError **error) {
  Result result = {0};
  if (!flow_aggregate_find(&result.aggregate, call, error))
    return FALSE;
  gboolean is_statistic = result.aggregate.statistic != FLOW_STATISTIC_NONE;
  guint n_columns = is_statistic ? 1 : call->operands->len;
  FlowArgument arguments[FLOW_AGGREGATE_MOST_ARGUMENTS] = {0};
  for (guint i = 0; i < FLOW_AGGREGATE_MOST_ARGUMENTS && n_columns > 0; i++) {
    if (!find_argument(aggregation, call->operands->pdata[MIN(i, n_columns - 1)], &result.arguments[i], error))
      return FALSE;
    arguments[i] = column_at(aggregation, result.arguments[i])->lifted;
  }
  if (!flow_aggregate_lift(&result.aggregate, call, arguments, &aggregation->lifting, error) ||
      (is_statistic && !add_statistic(aggregation, call, &result, error)))
    return FALSE;
  *column = add_result(aggregation, &result);
  return TRUE;
}

gboolean flow_aggregation_add_end(FlowAggregation *aggregation, const FlowSyntax *argument, gboolean is_last,
                                  guint *column, GError **error) {
  Result result = {0};
  if (!find_argument(aggregation, argument, result.arguments, error))
    return FALSE;
  flow_aggregate_lift_end(&result.aggregate, &column_at(aggregation, result.arguments[0])->lifted, is_last,
                          &aggregation->lifting);
  *column = add_result(aggregation, &result);
  return TRUE;
}

gboolean flow_aggregation_take_input(FlowAggregation *aggregation, FlowAggregation *other) {
  FlowProjection *projection = other->projection;
  if (!flow_schema_equal(flow_projection_schema(aggregation->projection), flow_projection_schema(projection)))
    return FALSE;
  other->projection = aggregation->projection;
  aggregation->projection = projection;
  return TRUE;
}

FlowSchema *flow_aggregation_schema(const FlowAggregation *aggregation) {
  return aggregation->schema;
}

const FlowReduction *flow_aggregation_reduction(const FlowAggregation *aggregation) {
  return &aggregation->reduction;
}

const FlowKeyLayout *flow_aggregation_layout(const FlowAggregation *aggregation) {
  return aggregation->layout;
}

guint flow_aggregation_count_keys(const FlowAggregation *aggregation) {
  return aggregation->n_keys;
}

guint flow_aggregation_count_statistics(const FlowAggregation *aggregation) {
  return aggregation->statistics->len;
}

const FlowStatistic *flow_aggregation_statistic(const FlowAggregation *aggregation, guint index) {
  return &g_array_index(aggregation->statistics, FlowStatistic, index);
}

/* Tells a string column's vocabulary where records will hold its strings. */
static void find_holders(FlowAggregation *aggregation, guint index, FlowRecordKeeping keeping) {
  const Column *column = column_at(aggregation, index);
  FlowHolding as_key = keeping == FLOW_RECORDS_DROP_KEYS ? FLOW_HOLDS_CODE : FLOW_HOLDS_KEY;
  if (index < aggregation->n_keys) {
    FlowRecordField field = {0};
    flow_key_layout_find(aggregation->layout, index, &field.word, &field.shift);
    flow_vocabulary_add_holder(column->vocabulary, as_key, field);
  }
  /* The word of a statistic stands for its sample, which all those of one argument share. */
  for (guint i = 0; i < aggregation->statistics->len; i++) {
    if (flow_aggregation_statistic(aggregation, i)->argument != index)
      continue;
    guint word = flow_reduction_word(&aggregation->reduction, aggregation->reduction.n_folds) + i;
    flow_vocabulary_add_holder(column->vocabulary, as_key, (FlowRecordField){.word = word});
    break;
  }
  FlowRef code = flow_build_bits(aggregation->lifting.builder, column->lifted.term.value);
  guint word = aggregation->reduction.n_key_words;
  for (guint fold = 0; fold < aggregation->reduction.n_folds;
       word += flow_fold_words(lift_at(aggregation, fold++)->fold)) {
    const FlowLift *lift = lift_at(aggregation, fold);
    if (lift->fold != FLOW_FOLD_PICK)
      continue;
    FlowRecordField order = {word + FLOW_PICK_ORDER, .is_beside_code = lift->operand == code};
    if (lift->operand == code)
      flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_CODE,
                                 (FlowRecordField){.word = word + FLOW_PICK_VALUE});
    if (lift->order == column->lifted.rising)
      flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_RANK, order);
    if (lift->order == column->lifted.falling)
      flow_vocabulary_add_holder(column->vocabulary, FLOW_HOLDS_REVERSE_RANK, order);
  }
}

/* What flow_aggregation_import() reads, after the reducer's roots. */
static void add_row_roots(FlowAggregation *aggregation, GArray *roots) {
  FlowBuilder *builder = aggregation->lifting.builder;
  FlowRef row = flow_build_leaf(builder, FLOW_OP_INPUT, FLOW_TYPE_I64, FLOW_ROOT_ROW);
  g_array_append_val(roots, row);
  for (guint word = 0; word < aggregation->reduction.n_key_words; word++) {
    FlowRef key = g_array_index(roots, FlowRef, FLOW_ROOT_KEY(word));
    g_array_append_val(roots, key);
  }
  for (guint fold = 0; fold < aggregation->reduction.n_folds; fold++) {
    FlowRef words[FLOW_FOLD_MOST_WORDS];
    flow_lift_words(lift_at(aggregation, fold), &aggregation->lifting, words);
    g_array_append_vals(roots, words, flow_fold_words(lift_at(aggregation, fold)->fold));
  }
  for (guint i = 0; i < aggregation->columns->len; i++) {
    FlowTerm term = column_at(aggregation, i)->lifted.term;
    g_array_append_vals(roots, ((FlowRef[]){term.value, term.valid}), 2);
  }
}

void flow_aggregation_seal(FlowAggregation *aggregation, FlowRecordKeeping keeping) {
  flow_projection_seal(aggregation->projection);
  FlowBuilder *builder = aggregation->lifting.builder;
  guint n_folds = aggregation->lifting.lifts->len;
  FlowFold *folds = g_new(FlowFold, n_folds);
  aggregation->reduction = (FlowReduction){flow_key_layout_words(aggregation->layout), n_folds, folds};

  g_autoptr(GArray) roots = g_array_new(FALSE, TRUE, sizeof(FlowRef));
  g_array_set_size(roots, FLOW_ROOT_KEY(aggregation->reduction.n_key_words));
  g_array_index(roots, FlowRef, FLOW_ROOT_PREDICATE) =
      flow_build_leaf(builder, FLOW_OP_INPUT, FLOW_TYPE_BOOL, FLOW_ROOT_PREDICATE);
  g_autofree FlowTerm *keys = g_new(FlowTerm, aggregation->n_keys);
  for (guint key = 0; key < aggregation->n_keys; key++)
    keys[key] = column_at(aggregation, key)->lifted.term;
  flow_key_layout_pack(aggregation->layout, builder, keys, &g_array_index(roots, FlowRef, FLOW_ROOT_KEY(0)));
  for (guint fold = 0; fold < n_folds; fold++) {
    const FlowLift *lift = lift_at(aggregation, fold);
    folds[fold] = lift->fold;
    g_array_append_vals(roots, ((FlowRef[]){lift->condition, lift->operand, lift->order}), 3);
  }
  if (keeping != FLOW_RECORDS_IN_REDUCER || aggregation->statistics->len > 0)
    add_row_roots(aggregation, roots);
  aggregation->stage = flow_stage_new(builder, (const FlowRef *)roots->data, roots->len);
  aggregation->bindings = g_new0(FlowBinding, SLOT_CODES(aggregation->columns->len));
  for (guint i = 0; i < aggregation->columns->len; i++)
    if (column_at(aggregation, i)->vocabulary)
      find_holders(aggregation, i, keeping);
}

static gboolean bind_strings(FlowAggregation *aggregation, const FlowBatch *columns, guint index,
                             const FlowKeeper *keeper, GError **error) {
  const Column *column = column_at(aggregation, index);
  if (!flow_vocabulary_meet(column->vocabulary, columns, index, keeper, error))
    return FALSE;
  aggregation->bindings[SLOT_CODES(index)] = column->vocabulary->codes;
  aggregation->bindings[SLOT_RANKS(index)] = column->vocabulary->ranks;
  return TRUE;
}

static void note_keys(FlowAggregation *aggregation, const FlowGraph *graph) {
  for (guint key = 0; key < aggregation->n_keys; key++) {
    Column *column = column_at(aggregation, key);
    FlowRange range = flow_graph_root(graph, FLOW_ROOT_VALUE(key))->range;
    if (column->vocabulary)
      range = (FlowRange){0, MAX((gint64)flow_dictionary_size(column->vocabulary->strings) - 1, 0)};
    column->seen = (FlowRange){MIN(column->seen.low, range.low), MAX(column->seen.high, range.high)};
    column->has_nulls = column->has_nulls || !flow_node_is_true(flow_graph_root(graph, FLOW_ROOT_VALID(key)));
  }
}

gint64 flow_aggregation_bound_keys(const FlowAggregation *aggregation) {
  double bound = 1;
  for (guint key = 0; key < aggregation->n_keys; key++) {
    const Column *column = column_at(aggregation, key);
    bound *= (double)((guint64)column->seen.high - (guint64)column->seen.low) + 1 + column->has_nulls;
  }
  return bound < MIN((double)aggregation->rows, 0x1p53) ? (gint64)bound : aggregation->rows;
}

gboolean flow_aggregation_lift(FlowAggregation *aggregation, const FlowBatch *batch, const FlowKeeper *keeper,
                               FlowView *lifted, GError **error) {
  g_autoptr(FlowBatch) columns = flow_projection_apply(aggregation->projection, batch, keeper->stream, error);
  if (!columns)
    return FALSE;
  for (guint i = 0; i < aggregation->columns->len; i++)
    if (column_at(aggregation, i)->vocabulary && !bind_strings(aggregation, columns, i, keeper, error))
      return FALSE;
  note_keys(aggregation, columns->view.graph);
  aggregation->bindings[SLOT_FIRST_ORDINAL].scalar.i = aggregation->rows - batch->view.start;
  aggregation->rows += batch->view.rows;
  flow_stage_apply(aggregation->stage, &columns->view, aggregation->bindings, lifted);
  return TRUE;
}

FlowLiftedRow flow_aggregation_import(const FlowAggregation *aggregation, FlowWorkspace *work, const FlowView *lifted,
                                      const FlowRef *position) {
  const FlowReduction *reduction = &aggregation->reduction;
  const FlowRef *roots = flow_work_import(work, lifted, position);
  const FlowRef *more = &roots[FLOW_ROOT_CONDITION(reduction, reduction->n_folds)];
  const FlowRef *words = more + 1;
  return (FlowLiftedRow){roots, roots[FLOW_ROOT_PREDICATE], more[0], words,
                         words + flow_reduction_word(reduction, reduction->n_folds)};
}

static const Result *result_at(const FlowAggregation *aggregation, guint column) {
  return &g_array_index(aggregation->results, Result, column - aggregation->n_keys);
}

static void finish_aggregates(const FlowAggregation *aggregation, FlowBuilder *builder, const FlowRef *words,
                              FlowTerm *terms) {
  const FlowReduction *reduction = &aggregation->reduction;
  g_autofree const FlowRef **states = g_new(const FlowRef *, reduction->n_folds + aggregation->statistics->len);
  guint word = reduction->n_key_words;
  for (guint fold = 0; fold < reduction->n_folds; word += flow_fold_words(reduction->folds[fold++]))
    states[fold] = &words[word];
  for (guint i = 0; i < aggregation->statistics->len; i++)
    states[reduction->n_folds + i] = &words[word + i];
  for (guint i = aggregation->n_keys; i < aggregation->schema->n_fields; i++) {
    FlowAggregate aggregate = result_at(aggregation, i)->aggregate;
    if (aggregate.statistic != FLOW_STATISTIC_NONE)
      aggregate.state = reduction->n_folds + result_at(aggregation, i)->statistic;
    terms[i] = flow_aggregate_finish(&aggregate, builder, states);
  }
}

void flow_aggregation_finish(const FlowAggregation *aggregation, FlowBuilder *builder, const FlowRef *words,
                             FlowTerm *terms) {
  flow_key_layout_unpack(aggregation->layout, builder, words, terms);
  finish_aggregates(aggregation, builder, words, terms);
}

FlowType flow_aggregation_row_type(const FlowAggregation *aggregation, guint column) {
  const Result *result = result_at(aggregation, column);
  gboolean is_narrow = result->aggregate.type == FLOW_TYPE_F64 &&
                       column_at(aggregation, result->arguments[0])->lifted.type == FLOW_TYPE_F32;
  return is_narrow ? FLOW_TYPE_F32 : result->aggregate.type;
}

void flow_aggregation_finish_row(const FlowAggregation *aggregation, FlowBuilder *builder, const FlowRef *words,
                                 const FlowLiftedRow *row, FlowTerm *terms) {
  finish_aggregates(aggregation, builder, words, terms);
  for (guint i = aggregation->n_keys; i < aggregation->schema->n_fields; i++) {
    const Result *result = result_at(aggregation, i);
    terms[i].value = flow_build_cast(builder, flow_aggregation_row_type(aggregation, i), terms[i].value);
    if (!flow_aggregate_takes_one_value(&result->aggregate))
      continue;
    /* This tells the builder that a result over columns with no nulls has none either. */
    FlowRef has_value =
        flow_build_binary(builder, FLOW_OP_LOGICAL_AND, flow_lifted_argument(row, result->arguments[0]).valid,
                          flow_lifted_argument(row, result->arguments[1]).valid);
    terms[i].valid = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, has_value, terms[i].valid);
  }
}

static FlowVocabulary *find_vocabulary(const FlowAggregation *aggregation, guint column) {
  if (aggregation->schema->fields[column].type != FLOW_TYPE_STRING)
    return NULL;
  guint source = column < aggregation->n_keys ? column : result_at(aggregation, column)->arguments[0];
  return column_at(aggregation, source)->vocabulary;
}

FlowDictionary *flow_aggregation_strings(FlowAggregation *aggregation, guint column) {
  FlowVocabulary *vocabulary = find_vocabulary(aggregation, column);
  return vocabulary ? flow_vocabulary_share(vocabulary) : NULL;
}

FlowDictionary *flow_aggregation_strings_of_rows(FlowAggregation *aggregation, guint column, FlowWorkspace *work,
                                                 gint64 rows, FlowTerm *term) {
  FlowVocabulary *vocabulary = find_vocabulary(aggregation, column);
  return vocabulary ? flow_vocabulary_share_rows(vocabulary, work, rows, &term->value) : NULL;
}
