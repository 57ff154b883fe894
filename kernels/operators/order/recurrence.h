/* States that each row changes, from what the row before left. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef struct {
  const char *init, *expr, *by;
  gboolean runs, may_be_parallel;
} FlowRecurrenceSettings;

FlowTransform *flow_recurrence_new(FlowSchema *input, const FlowRecurrenceSettings *settings,
                                   FlowParameters *parameters, GError **error);

G_END_DECLS
