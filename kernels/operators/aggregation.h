/* An operator's keys and aggregates: how rows become the words of records, and records become columns. */
#pragma once

#include "common/expr/parameters.h"
#include "common/expr/syntax.h"
#include "kernels/operators/aggregates.h"
#include "kernels/operators/keeper.h"
#include "kernels/operators/keys.h"
#include "kernels/operators/statistics/fraction.h"

G_BEGIN_DECLS

typedef struct FlowAggregation FlowAggregation;

/* How the operator keeps its records. */
typedef enum {
  FLOW_RECORDS_IN_REDUCER, /* it lifts batches straight into one reducer */
  FLOW_RECORDS_KEEP_KEYS,  /* it imports them, and a key that it has seen is held for ever */
  FLOW_RECORDS_DROP_KEYS,  /* it imports them, and its keeper lists the keys that it still holds */
} FlowRecordKeeping;

/* Setting up. Syntax that is given to these must outlast them all. */

/* `keys` are FlowItems, and may be none. */
FlowAggregation *flow_aggregation_new(FlowSchema *input, const GPtrArray *keys, FlowParameters *parameters,
                                      GError **error);
FlowAggregation *flow_aggregation_new_keyless(FlowSchema *input, FlowParameters *parameters);
void flow_aggregation_free(FlowAggregation *aggregation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowAggregation, flow_aggregation_free)

/* Adds an aggregate, and gives its column in the schema. */
gboolean flow_aggregation_add(FlowAggregation *aggregation, const FlowSyntax *call, guint *column, GError **error);
/* Likewise for the value, null or not, of the first or last row. */
gboolean flow_aggregation_add_end(FlowAggregation *aggregation, const FlowSyntax *argument, gboolean is_last,
                                  guint *column, GError **error);
/* Adds an expression that the operator reads for itself, such as a time. */
gboolean flow_aggregation_add_argument(FlowAggregation *aggregation, const FlowSyntax *syntax, guint *argument,
                                       FlowType *type, GError **error);
/* Ends the adding; batches may follow. */
void flow_aggregation_seal(FlowAggregation *aggregation, FlowRecordKeeping keeping);
/* `other` has the same expressions over another schema. If its keys and arguments have the same types too,
 * `aggregation` goes on with batches of that schema, and `other` can only be freed. */
gboolean flow_aggregation_take_input(FlowAggregation *aggregation, FlowAggregation *other);

/* The keys, then a column with no name for each aggregate. These are borrowed. */
FlowSchema *flow_aggregation_schema(const FlowAggregation *aggregation);
const FlowReduction *flow_aggregation_reduction(const FlowAggregation *aggregation);
const FlowKeyLayout *flow_aggregation_layout(const FlowAggregation *aggregation);
guint flow_aggregation_count_keys(const FlowAggregation *aggregation);

/* An aggregate for which the operator must keep samples. */
typedef struct {
  FlowStatisticKind kind;
  guint argument;
  FlowType type;          /* of that */
  FlowFraction *fraction; /* of a quantile */
} FlowStatistic;

guint flow_aggregation_count_statistics(const FlowAggregation *aggregation);
const FlowStatistic *flow_aggregation_statistic(const FlowAggregation *aggregation, guint index);

/* Rows in. */

/* Fills an empty view, whose first roots are those that a reducer takes. It launches nothing, but strings that are new
 * may make it change the keeper's records. */
gboolean flow_aggregation_lift(FlowAggregation *aggregation, const FlowBatch *batch, const FlowKeeper *keeper,
                               FlowView *lifted, GError **error);
/* How many distinct keys there can have been in all that was lifted, judged without looking at any row. */
gint64 flow_aggregation_bound_keys(const FlowAggregation *aggregation);

/* The nodes of a lifted row, which belong to a workspace. */
typedef struct {
  const FlowRef *roots; /* as a reducer takes them */
  FlowRef kept, row;
  const FlowRef *words; /* of the record of this row alone. A pick's ordinal counts the rows of all batches. */
  const FlowRef *columns;
} FlowLiftedRow;

/* `position` is as for flow_work_import(). Not for FLOW_RECORDS_IN_REDUCER, unless there are statistics. */
FlowLiftedRow flow_aggregation_import(const FlowAggregation *aggregation, FlowWorkspace *work, const FlowView *lifted,
                                      const FlowRef *position);

static inline FlowTerm flow_lifted_argument(const FlowLiftedRow *row, guint argument) {
  return (FlowTerm){row->columns[2 * (gsize)argument], row->columns[2 * argument + 1]};
}

/* Records out. */

/* Writes a term for each column of the schema, from the words of a record and then one for each statistic. */
void flow_aggregation_finish(const FlowAggregation *aggregation, FlowBuilder *builder, const FlowRef *words,
                             FlowTerm *terms);
/* Likewise for a running or rolling record, which `row` has entered. Results over f32 are f32s, and the keys' terms
 * are left alone. */
void flow_aggregation_finish_row(const FlowAggregation *aggregation, FlowBuilder *builder, const FlowRef *words,
                                 const FlowLiftedRow *row, FlowTerm *terms);
FlowType flow_aggregation_row_type(const FlowAggregation *aggregation, guint column);
/* The strings of a column as they are now, or NULL. They do not change; the pointer is borrowed until the next lift. */
FlowDictionary *flow_aggregation_strings(FlowAggregation *aggregation, guint column);
/* Likewise for that column's stored `term` in some rows, as flow_vocabulary_share_rows(). */
FlowDictionary *flow_aggregation_strings_of_rows(FlowAggregation *aggregation, guint column, FlowWorkspace *work,
                                                 gint64 rows, FlowTerm *term);

G_END_DECLS
