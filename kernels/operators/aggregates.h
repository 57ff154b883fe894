/* The aggregate functions. Each lifts a row into some folds, and finishes their states into a value.
 *
 * A *statistic* is one that needs the values themselves. Its folds only count them, and the operator works its state
 * out from samples: see statistics/samples.h. */
#pragma once

#include "common/batch/fold.h"
#include "common/expr/builder.h"
#include "common/expr/syntax.h"

G_BEGIN_DECLS

typedef struct {
  FlowType type;
  FlowTerm term;
  FlowRef rising, falling; /* u64s that sort as the value does, and in reverse */
} FlowArgument;

/* What a row gives to one fold. */
typedef struct {
  FlowFold fold;
  FlowRef condition, operand, order;
} FlowLift;

/* The folds of all of an operator's aggregates. Equal ones are shared. */
typedef struct {
  FlowBuilder *builder;
  GArray *lifts;       /* of FlowLift */
  FlowRef ordinal;     /* an i64 that grows from row to row, and from batch to batch */
  GHashTable *numbers; /* of the lifts, from 1, by their GBytes */
} FlowLifting;

typedef enum {
  FLOW_STATISTIC_NONE,
  FLOW_STATISTIC_MEDIAN,
  FLOW_STATISTIC_QUANTILE,
  FLOW_STATISTIC_DISTINCT,
} FlowStatisticKind;

typedef struct FlowAggregateFunction FlowAggregateFunction;

typedef struct {
  const FlowAggregateFunction *function;
  FlowType type;            /* of the result */
  FlowFold fold;            /* the kind of `state` */
  guint state, rows, nulls; /* numbers of folds: its own, and the counts of all rows and of null arguments */
  FlowStatisticKind statistic;
} FlowAggregate;

enum { FLOW_AGGREGATE_MOST_ARGUMENTS = 2 };

/* Finds the function of a call for which flow_syntax_is_aggregate() holds, and checks the number of its arguments. */
gboolean flow_aggregate_find(FlowAggregate *aggregate, const FlowSyntax *call, GError **error);
/* For an element that gives a value for each row as it comes: fails if the call is of a statistic. */
gboolean flow_aggregate_refuse_statistic(const FlowSyntax *call, const char *element, GError **error);
/* Checks the types of the arguments, and adds the aggregate's folds. */
gboolean flow_aggregate_lift(FlowAggregate *aggregate, const FlowSyntax *call, const FlowArgument *arguments,
                             FlowLifting *lifting, GError **error);
/* Adds the fold of an aggregate that is the first or last row's value, even if that is null. */
void flow_aggregate_lift_end(FlowAggregate *aggregate, const FlowArgument *argument, gboolean is_last,
                             FlowLifting *lifting);
/* Writes, as u64 nodes, the state that flow_fold_lift() gives for the row; zeros where the condition fails. */
void flow_lift_words(const FlowLift *lift, const FlowLifting *lifting, FlowRef *words);
/* Whether it is not null once a row whose arguments are not null has entered it. */
gboolean flow_aggregate_takes_one_value(const FlowAggregate *aggregate);
/* `states` has, for each fold, its words as u64 nodes. A statistic's `state` must have been set to its one word's place
 * there. */
FlowTerm flow_aggregate_finish(const FlowAggregate *aggregate, FlowBuilder *builder, const FlowRef *const *states);

G_END_DECLS
