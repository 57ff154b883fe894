/* The CUDA back end's members of FlowSortingMethods, which says what they do. */
#pragma once

#include "common/batch/sorting.h"

G_BEGIN_DECLS

gboolean flow_cuda_order(FlowStream *stream, const FlowSortWords *words, FlowArray *order, GError **error);
gboolean flow_cuda_sort_values(FlowStream *stream, const FlowArray *values, FlowStorage **sorted, FlowStorage **order,
                               GError **error);
gboolean flow_cuda_sort_load(FlowStream *stream, const FlowArrays *pairs, guint bits, FlowStorage **sorted,
                             FlowStorage **order, GError **error);
gint64 flow_cuda_longest_segment(FlowStream *stream);
gboolean flow_cuda_sort_segments(FlowStream *base, const FlowSortWords *words, const FlowSegments *segments,
                                 FlowOutput *outputs, GError **error);

G_END_DECLS
