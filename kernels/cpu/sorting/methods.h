/* The CPU's members of FlowSortingMethods, which says what they do. */
#pragma once

#include "common/batch/sorting.h"

G_BEGIN_DECLS

gboolean flow_cpu_order(FlowStream *stream, const FlowSortWords *words, FlowArray *order, GError **error);
gboolean flow_cpu_sort_values(FlowStream *stream, const FlowArray *values, FlowStorage **sorted, FlowStorage **order,
                              GError **error);
gboolean flow_cpu_sort_segments(FlowStream *stream, const FlowSortWords *words, const FlowSegments *segments,
                                FlowOutput *outputs, GError **error);

G_END_DECLS
