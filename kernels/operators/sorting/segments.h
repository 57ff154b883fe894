/* Sorts a batch whose groups are segments, in one step that also moves its columns. */
#pragma once

#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

static inline gboolean flow_segments_fit(const FlowSegments *segments, FlowStream *stream) {
  return segments->longest <= flow_stream_sorting(stream)->longest_segment(stream);
}

/* As flow_arrange(), with no other keys of `by`. Interleaved segments must fit, and have no limit. */
FlowBatch *flow_arrange_segments(FlowCriteria *criteria, const FlowBatch *batch, const FlowSegments *segments,
                                 FlowStream *stream, GError **error);

G_END_DECLS
