/* A recurrence as a scan: of affine folds if it can be, and else in order. */
#pragma once

#include "common/batch/scan.h"
#include "kernels/operators/order/equations.h"
#include "kernels/operators/projection.h"

G_BEGIN_DECLS

typedef struct {
  FlowScanKind kind;
  FlowReduction reduction;
  FlowSchema *schema;    /* of the output */
  gboolean *is_computed; /* for each of its columns: it is not simply the input's */
  /* Gives those columns, which read the scan's prior states; then the row's words, as u64s; then a bool that says that
   * the row makes no state null. */
  FlowProjection *projection;
} FlowRecurrencePlan;

/* Plans that differ only in `expects_nulls` have the same record. One that does not takes prior states to be valid. */
FlowRecurrencePlan *flow_recurrence_plan_new(const FlowEquations *equations, FlowSchema *input,
                                             FlowParameters *parameters, gboolean may_be_parallel,
                                             gboolean expects_nulls, GError **error);
void flow_recurrence_plan_free(FlowRecurrencePlan *plan);

G_END_DECLS
