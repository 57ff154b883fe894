#include "kernels/operators/aggregates.h"

#include "common/expr/conversion.h"

#include "kernels/operators/keys.h"

#include <string.h>

typedef const FlowRef *const *States;

struct FlowAggregateFunction {
  const char *name, *usage;
  guint least_arguments, most_arguments;
  void (*lift)(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting);
  FlowTerm (*finish)(const FlowAggregate *aggregate, FlowBuilder *builder, States states);
  gboolean needs_number;
  gboolean is_reversed; /* min rather than max, or last rather than first */
  FlowStatisticKind statistic;
};

static guint add_fold(FlowLifting *lifting, FlowFold fold, FlowRef condition, FlowRef operand, FlowRef order) {
  FlowLift lift = {fold, condition, operand, order};
  g_autoptr(GBytes) key = g_bytes_new(&lift, sizeof lift);
  if (!g_hash_table_contains(lifting->numbers, key)) {
    g_array_append_val(lifting->lifts, lift);
    g_hash_table_insert(lifting->numbers, g_bytes_ref(key), GUINT_TO_POINTER(lifting->lifts->len));
  }
  return GPOINTER_TO_UINT(g_hash_table_lookup(lifting->numbers, key)) - 1;
}

static guint add_unordered_fold(FlowLifting *lifting, FlowFold fold, FlowRef condition, FlowRef operand) {
  return add_fold(lifting, fold, condition, operand, flow_build_u64(lifting->builder, 0));
}

/* Values are counted as rows less nulls, so that a column with no nulls costs nothing to count. */
static void lift_count(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  FlowRef yes = flow_build_bool(lifting->builder, TRUE);
  FlowRef is_null = flow_build_unary(lifting->builder, FLOW_OP_LOGICAL_NOT, arguments ? arguments->term.valid : yes);
  aggregate->type = FLOW_TYPE_I64;
  aggregate->rows = add_unordered_fold(lifting, FLOW_FOLD_ADD, yes, yes);
  aggregate->nulls = arguments ? add_unordered_fold(lifting, FLOW_FOLD_ADD, is_null, yes) : G_MAXUINT;
}

static FlowTerm finish_count(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowRef count = states[aggregate->rows][0];
  if (aggregate->nulls != G_MAXUINT)
    count = flow_build_binary(builder, FLOW_OP_SUBTRACT, count, states[aggregate->nulls][0]);
  return (FlowTerm){flow_build_cast(builder, FLOW_TYPE_I64, count), flow_build_bool(builder, TRUE)};
}

static FlowRef has_values(const FlowAggregate *aggregate, FlowBuilder *builder, States states, gint64 least) {
  FlowRef count = finish_count(aggregate, builder, states).value;
  return flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_i64(builder, least), count);
}

/* One fold over the values that are not null, beside their count. */
static void lift_counted(FlowAggregate *aggregate, const FlowArgument *argument, FlowLifting *lifting, FlowFold fold,
                         FlowRef operand, FlowType result) {
  lift_count(aggregate, argument, lifting);
  aggregate->type = result;
  aggregate->fold = fold;
  aggregate->state = add_unordered_fold(lifting, fold, argument->term.valid, operand);
}

static FlowRef as_f64(FlowLifting *lifting, const FlowArgument *argument) {
  return flow_build_cast(lifting->builder, FLOW_TYPE_F64, argument->term.value);
}

static void lift_sum(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  FlowRef value = arguments->term.value;
  if (flow_type_is_float(arguments->type)) {
    FlowFold fold = arguments->type == FLOW_TYPE_F32 ? FLOW_FOLD_SUM : FLOW_FOLD_PRECISE_SUM;
    lift_counted(aggregate, arguments, lifting, fold, value, FLOW_TYPE_F64);
    return;
  }
  FlowType type = arguments->type == FLOW_TYPE_U64 ? FLOW_TYPE_U64 : FLOW_TYPE_I64;
  lift_counted(aggregate, arguments, lifting, FLOW_FOLD_ADD, flow_build_cast(lifting->builder, type, value), type);
}

static FlowRef is_finite(FlowBuilder *builder, FlowRef value) {
  FlowRef size = flow_build_unary(builder, FLOW_OP_ABSOLUTE, value);
  return flow_build_binary(builder, FLOW_OP_LESS, size, flow_build_f64(builder, INFINITY));
}

/* The correction means nothing once a sum has left the finite numbers. */
static FlowRef corrected(FlowBuilder *builder, FlowRef value, FlowRef correction) {
  FlowRef sum = flow_build_binary(builder, FLOW_OP_ADD, value, correction);
  return flow_build_if(builder, is_finite(builder, correction), sum, value);
}

static FlowRef build_total(const FlowAggregate *aggregate, FlowBuilder *builder, const FlowRef *state) {
  if (aggregate->fold == FLOW_FOLD_ADD)
    return flow_build_cast(builder, aggregate->type == FLOW_TYPE_U64 ? FLOW_TYPE_U64 : FLOW_TYPE_I64, state[0]);
  FlowRef total = flow_build_from_bits(builder, FLOW_TYPE_F64, state[0]);
  if (aggregate->fold == FLOW_FOLD_SUM)
    return total;
  return corrected(builder, total, flow_build_from_bits(builder, FLOW_TYPE_F64, state[1]));
}

static FlowTerm finish_sum(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  return (FlowTerm){build_total(aggregate, builder, states[aggregate->state]),
                    has_values(aggregate, builder, states, 1)};
}

/* The sum of wide integers may wrap, which their mean must not. */
static void lift_mean(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  if (flow_type_is_integer(arguments->type) && flow_type_size(arguments->type) > 2)
    lift_counted(aggregate, arguments, lifting, FLOW_FOLD_PRECISE_SUM, as_f64(lifting, arguments), FLOW_TYPE_F64);
  else
    lift_sum(aggregate, arguments, lifting);
  aggregate->type = FLOW_TYPE_F64;
}

/* Cuts an f64 into two of at most 26 bits each, whose products are exact (Veltkamp). */
static void split(FlowBuilder *builder, FlowRef value, FlowRef parts[2]) {
  FlowRef scaled = flow_build_binary(builder, FLOW_OP_MULTIPLY, value, flow_build_f64(builder, 0x1p27 + 1));
  FlowRef excess = flow_build_binary(builder, FLOW_OP_SUBTRACT, scaled, value);
  parts[0] = flow_build_binary(builder, FLOW_OP_SUBTRACT, scaled, excess);
  parts[1] = flow_build_binary(builder, FLOW_OP_SUBTRACT, value, parts[0]);
}

/* What the rounded `quotient` of a precise sum lacks. Without it a mean would be rounded twice. */
static FlowRef correct_quotient(FlowBuilder *builder, const FlowRef *state, FlowRef quotient, FlowRef count) {
  FlowRef total = flow_build_from_bits(builder, FLOW_TYPE_F64, state[0]);
  FlowRef errors = flow_build_from_bits(builder, FLOW_TYPE_F64, state[1]);
  /* The two words may have cancelled, so they are made a rounded sum and its error again. */
  FlowRef rest = flow_build_binary(builder, FLOW_OP_ADD, total, errors);
  errors =
      flow_build_binary(builder, FLOW_OP_SUBTRACT, errors, flow_build_binary(builder, FLOW_OP_SUBTRACT, rest, total));
  FlowRef a[2];
  FlowRef b[2];
  split(builder, quotient, a);
  split(builder, count, b);
  for (guint i = 0; i < 4; i++)
    rest = flow_build_binary(builder, FLOW_OP_SUBTRACT, rest,
                             flow_build_binary(builder, FLOW_OP_MULTIPLY, a[i / 2], b[i % 2]));
  return flow_build_binary(builder, FLOW_OP_DIVIDE, flow_build_binary(builder, FLOW_OP_ADD, rest, errors), count);
}

static FlowTerm finish_mean(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowTerm sum = finish_sum(aggregate, builder, states);
  FlowRef total = flow_build_cast(builder, FLOW_TYPE_F64, sum.value);
  FlowRef count = flow_build_cast(builder, FLOW_TYPE_F64, finish_count(aggregate, builder, states).value);
  FlowRef mean = flow_build_binary(builder, FLOW_OP_DIVIDE, total, count);
  if (aggregate->fold != FLOW_FOLD_PRECISE_SUM)
    return (FlowTerm){mean, sum.valid};
  return (FlowTerm){corrected(builder, mean, correct_quotient(builder, states[aggregate->state], mean, count)),
                    sum.valid};
}

static void lift_variance(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  aggregate->type = FLOW_TYPE_F64;
  aggregate->fold = FLOW_FOLD_MOMENTS;
  aggregate->state = add_unordered_fold(lifting, aggregate->fold, arguments->term.valid, as_f64(lifting, arguments));
}

static FlowTerm finish_variance(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowRef one = flow_build_f64(builder, 1);
  FlowRef count = flow_build_from_bits(builder, FLOW_TYPE_F64, states[aggregate->state][0]);
  FlowRef squares = flow_build_from_bits(builder, FLOW_TYPE_F64, states[aggregate->state][3]);
  FlowRef freedom = flow_build_binary(builder, FLOW_OP_SUBTRACT, count, one);
  FlowRef variance = flow_build_binary(builder, FLOW_OP_DIVIDE, squares, freedom);
  return (FlowTerm){variance, flow_build_binary(builder, FLOW_OP_LESS, one, count)};
}

static FlowTerm finish_deviation(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowTerm variance = finish_variance(aggregate, builder, states);
  return (FlowTerm){flow_build_unary(builder, FLOW_OP_SQRT, variance.value), variance.valid};
}

static void lift_pick(FlowAggregate *aggregate, const FlowArgument *value, FlowLifting *lifting, FlowRef condition,
                      FlowRef order) {
  aggregate->type = value->type;
  aggregate->fold = FLOW_FOLD_PICK;
  FlowRef bits = flow_build_bits(lifting->builder, value->term.value);
  aggregate->state = add_fold(lifting, FLOW_FOLD_PICK, condition, bits, order);
}

static FlowTerm finish_pick(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  const FlowRef *state = states[aggregate->state];
  FlowRef value = flow_build_from_bits(builder, aggregate->type, state[FLOW_PICK_VALUE]);
  return (FlowTerm){value, flow_build_cast(builder, FLOW_TYPE_BOOL, state[FLOW_PICK_ORDINAL])};
}

static void lift_end(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  FlowRef order = aggregate->function->is_reversed ? flow_build_bits(lifting->builder, lifting->ordinal)
                                                   : flow_build_u64(lifting->builder, 0);
  lift_pick(aggregate, arguments, lifting, arguments->term.valid, order);
}

static FlowRef order_by(const FlowAggregate *aggregate, const FlowArgument *argument) {
  return aggregate->function->is_reversed ? argument->falling : argument->rising;
}

static void lift_extreme_by(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  FlowRef both =
      flow_build_binary(lifting->builder, FLOW_OP_LOGICAL_AND, arguments[0].term.valid, arguments[1].term.valid);
  lift_pick(aggregate, arguments, lifting, both, order_by(aggregate, &arguments[1]));
}

/* A number can be had back from its order, and a string cannot. */
static void lift_extreme(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  if (arguments->type == FLOW_TYPE_STRING) {
    lift_pick(aggregate, arguments, lifting, arguments->term.valid, order_by(aggregate, arguments));
    return;
  }
  FlowRef order = flow_build_order(lifting->builder, arguments->term.value);
  if (aggregate->function->is_reversed)
    order = flow_build_unary(lifting->builder, FLOW_OP_BIT_NOT, order);
  lift_counted(aggregate, arguments, lifting, FLOW_FOLD_MAXIMUM, order, arguments->type);
}

static FlowTerm finish_extreme(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  if (aggregate->fold == FLOW_FOLD_PICK)
    return finish_pick(aggregate, builder, states);
  FlowRef order = states[aggregate->state][0];
  if (aggregate->function->is_reversed)
    order = flow_build_unary(builder, FLOW_OP_BIT_NOT, order);
  return (FlowTerm){flow_build_from_order(builder, aggregate->type, order), has_values(aggregate, builder, states, 1)};
}

/* The lowest bit of the order says whether the value is null. */
static FlowTerm finish_row(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowRef bit = flow_build_with(builder, FLOW_OP_BIT_AND, states[aggregate->state][FLOW_PICK_ORDER], 1);
  return (FlowTerm){finish_pick(aggregate, builder, states).value, flow_build_cast(builder, FLOW_TYPE_BOOL, bit)};
}

void flow_aggregate_lift_end(FlowAggregate *aggregate, const FlowArgument *argument, gboolean is_last,
                             FlowLifting *lifting) {
  static const FlowAggregateFunction row = {.finish = finish_row};
  FlowBuilder *builder = lifting->builder;
  *aggregate = (FlowAggregate){.function = &row};
  FlowRef order = flow_build_bits(builder, lifting->ordinal);
  order = flow_build_with(builder, FLOW_OP_SHIFT_LEFT,
                          is_last ? order : flow_build_unary(builder, FLOW_OP_BIT_NOT, order), 1);
  order = flow_build_binary(builder, FLOW_OP_BIT_OR, order, flow_build_bits(builder, argument->term.valid));
  lift_pick(aggregate, argument, lifting, flow_build_bool(builder, TRUE), order);
}

static void lift_quantile(FlowAggregate *aggregate, const FlowArgument *arguments, FlowLifting *lifting) {
  lift_count(aggregate, arguments, lifting);
  aggregate->type = arguments->type == FLOW_TYPE_TIMESTAMP ? FLOW_TYPE_TIMESTAMP : FLOW_TYPE_F64;
}

static FlowTerm finish_quantile(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowRef value = flow_build_from_bits(builder, aggregate->type, states[aggregate->state][0]);
  return (FlowTerm){value, has_values(aggregate, builder, states, 1)};
}

static void lift_distinct(FlowAggregate *aggregate, G_GNUC_UNUSED const FlowArgument *arguments, FlowLifting *lifting) {
  lift_count(aggregate, NULL, lifting);
}

static FlowTerm finish_distinct(const FlowAggregate *aggregate, FlowBuilder *builder, States states) {
  FlowRef count = flow_build_cast(builder, FLOW_TYPE_I64, states[aggregate->state][0]);
  return (FlowTerm){count, flow_build_bool(builder, TRUE)};
}

static const FlowAggregateFunction functions[] = {
    {"count", "count() or count(x)", 0, 1, lift_count, finish_count, .needs_number = FALSE},
    {"sum", "sum(x)", 1, 1, lift_sum, finish_sum, .needs_number = TRUE},
    {"avg", "avg(x)", 1, 1, lift_mean, finish_mean, .needs_number = TRUE},
    {"mean", "mean(x)", 1, 1, lift_mean, finish_mean, .needs_number = TRUE},
    {"var", "var(x)", 1, 1, lift_variance, finish_variance, .needs_number = TRUE},
    {"stddev", "stddev(x)", 1, 1, lift_variance, finish_deviation, .needs_number = TRUE},
    {"min", "min(x)", 1, 1, lift_extreme, finish_extreme, .is_reversed = TRUE},
    {"max", "max(x)", 1, 1, lift_extreme, finish_extreme, .is_reversed = FALSE},
    {"first", "first(x)", 1, 1, lift_end, finish_pick, .is_reversed = FALSE},
    {"last", "last(x)", 1, 1, lift_end, finish_pick, .is_reversed = TRUE},
    {"min_by", "min_by(x, order)", 2, 2, lift_extreme_by, finish_pick, .is_reversed = TRUE},
    {"max_by", "max_by(x, order)", 2, 2, lift_extreme_by, finish_pick, .is_reversed = FALSE},
    {"median", "median(x)", 1, 1, lift_quantile, finish_quantile, .statistic = FLOW_STATISTIC_MEDIAN},
    {"quantile", "quantile(x, q)", 2, 2, lift_quantile, finish_quantile, .statistic = FLOW_STATISTIC_QUANTILE},
    {"count_distinct", "count_distinct(x)", 1, 1, lift_distinct, finish_distinct, .statistic = FLOW_STATISTIC_DISTINCT},
};

static const FlowAggregateFunction *find_function(const char *name) {
  for (gsize i = 0; i < G_N_ELEMENTS(functions); i++)
    if (strcmp(functions[i].name, name) == 0)
      return &functions[i];
  return NULL;
}

gboolean flow_aggregate_find(FlowAggregate *aggregate, const FlowSyntax *call, GError **error) {
  const FlowAggregateFunction *function = find_function(call->text);
  if (!function)
    return flow_syntax_fail(call, error, "%s gives a value for each row. It belongs in the expr of flowscan.",
                            call->text);
  guint count = call->operands->len;
  if (count < function->least_arguments || count > function->most_arguments)
    return flow_syntax_fail(call, error, "%s is given %u argument%s. Write %s.", function->name, count,
                            count == 1 ? "" : "s", function->usage);
  *aggregate = (FlowAggregate){.function = function, .statistic = function->statistic};
  return TRUE;
}

gboolean flow_aggregate_refuse_statistic(const FlowSyntax *call, const char *element, GError **error) {
  const FlowAggregateFunction *function = find_function(call->text);
  return !function || function->statistic == FLOW_STATISTIC_NONE ||
         flow_syntax_fail(call, error,
                          "%s needs all of a group's values at once, so %s does not have it. It belongs in the expr of "
                          "flowreduce or flowwindow, where broadcast=true adds it to every row.",
                          call->text, element);
}

static gboolean accepts(const FlowAggregateFunction *function, FlowType type) {
  if (function->lift == lift_quantile)
    return type != FLOW_TYPE_STRING;
  return !function->needs_number || flow_type_is_number(type);
}

gboolean flow_aggregate_lift(FlowAggregate *aggregate, const FlowSyntax *call, const FlowArgument *arguments,
                             FlowLifting *lifting, GError **error) {
  const FlowAggregateFunction *function = aggregate->function;
  if (!accepts(function, arguments->type))
    return flow_syntax_fail(call->operands->pdata[0], error, "%s needs a number, but this is a %s.%s", function->name,
                            flow_type_name(arguments->type),
                            arguments->type == FLOW_TYPE_STRING ? flow_advise_on_column_type(call->operands->pdata[0])
                                                                : "");
  function->lift(aggregate, call->operands->len ? arguments : NULL, lifting);
  return TRUE;
}

void flow_lift_words(const FlowLift *lift, const FlowLifting *lifting, FlowRef *words) {
  FlowBuilder *builder = lifting->builder;
  FlowRef zero = flow_build_u64(builder, 0);
  FlowRef operand =
      lift->fold == FLOW_FOLD_SUM ? flow_build_cast(builder, FLOW_TYPE_F64, lift->operand) : lift->operand;
  FlowRef state[FLOW_FOLD_MOST_WORDS] = {operand, zero, zero, zero};
  if (lift->fold == FLOW_FOLD_MOMENTS) {
    state[0] = flow_build_f64(builder, 1);
    state[1] = operand;
    state[3] = flow_build_binary(builder, FLOW_OP_MULTIPLY, operand, flow_build_f64(builder, 0));
  } else if (lift->fold == FLOW_FOLD_PICK) {
    state[FLOW_PICK_ORDER] = lift->order;
    state[FLOW_PICK_ORDINAL] = flow_build_unary(builder, FLOW_OP_BIT_NOT, lifting->ordinal);
    state[FLOW_PICK_VALUE] = operand;
  }
  for (int word = 0; word < flow_fold_words(lift->fold); word++)
    words[word] = flow_build_if(builder, lift->condition, flow_build_bits(builder, state[word]), zero);
}

gboolean flow_aggregate_takes_one_value(const FlowAggregate *aggregate) {
  return aggregate->function->least_arguments > 0 && aggregate->fold != FLOW_FOLD_MOMENTS;
}

FlowTerm flow_aggregate_finish(const FlowAggregate *aggregate, FlowBuilder *builder, const FlowRef *const *states) {
  return aggregate->function->finish(aggregate, builder, states);
}
