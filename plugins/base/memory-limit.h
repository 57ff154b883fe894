/* The property `max-bytes` of operators and junctions, and its defaults. */
#pragma once

#include <gst/gst.h>

#include "common/batch/budget.h"

G_BEGIN_DECLS

void flow_class_add_memory_limit(gpointer element_class);
/* For an element that starts. `advice` is as in FlowBudgetSettings. */
FlowBudget *flow_memory_limit_read(gpointer element, const char *advice, GError **error);

G_END_DECLS
