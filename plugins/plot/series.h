/* From the properties `x` and `y` to the columns of a chart: x, then one for each series, named as they are labelled.
 */
#pragma once

#include "kernels/operators/projection.h"

G_BEGIN_DECLS

/* As many as there are colours that can be told apart. */
#define FLOW_MOST_SERIES 10U

/* Checks what can be checked without a schema. Either text may be blank. */
gboolean flow_series_check(const char *x, const char *y, GError **error);
/* A sealed projection. */
FlowProjection *flow_series_project(FlowSchema *input, const char *x, const char *y, GError **error);

G_END_DECLS
