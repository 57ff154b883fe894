/* The columns of an operator that gives a row for each group: some of its own, the keys, then the items of `expr`. */
#pragma once

#include "kernels/operators/aggregation.h"
#include "kernels/operators/projection.h"

G_BEGIN_DECLS

typedef struct {
  FlowAggregation *aggregation;
  FlowProjection *results; /* made when it is sealed; its schema is the output's */

  /* The rest is private. */
  FlowSchema *input;
  FlowSchema *fields; /* the leading columns, the keys and the aggregates */
  GPtrArray *keys, *items;
  gint64 rows; /* given so far */
} FlowSummary;

/* Either `expr` or `by` may be blank. The operator may then add arguments to the aggregation. */
FlowSummary *flow_summary_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                              GError **error);
/* Checks `expr`, and seals the aggregation. `leading`, which may be NULL, has the operator's own columns: no strings.
 */
gboolean flow_summary_seal(FlowSummary *summary, FlowSchema *leading, FlowParameters *parameters,
                           FlowRecordKeeping keeping, GError **error);
void flow_summary_free(FlowSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowSummary, flow_summary_free)

/* As flow_aggregation_take_input(), if the outputs are the same too. */
gboolean flow_summary_take_input(FlowSummary *summary, FlowSummary *other);
/* Appends a batch of `rows` rows to `output`, unless that is 0, from the words of each row's record. Their row() goes
 * on from the last batch's. Fails if the workspace has. */
gboolean flow_summary_give(FlowSummary *summary, FlowWorkspace *work, gint64 rows, const FlowTerm *leading,
                           const FlowRef *words, GPtrArray *output, GError **error);

G_END_DECLS
