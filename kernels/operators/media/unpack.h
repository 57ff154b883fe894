/* Video and audio as batches. Nothing is computed or copied: the columns are expressions over the media's own memory.
 */
#pragma once

#include "common/batch/batch.h"
#include "kernels/operators/media/layout.h"

G_BEGIN_DECLS

/* Where a buffer lies in its stream. */
typedef struct {
  gint64 row, frame;
  gint64 time;    /* in nanoseconds: of the frame, or of the sample that came `samples` before the first */
  gint64 samples; /* fewer than a second's */
} FlowMediaPlace;

/* Needs only the layout's size and the names and types of its channels. `sample_rate` is 0 for video. */
FlowSchema *flow_unpack_schema(const FlowMediaLayout *layout, gint sample_rate, const char *media);
/* `planes` are on the stream's device, and hold all that the layout names. */
FlowBatch *flow_unpack(FlowSchema *schema, const FlowMediaLayout *layout, FlowStorage *const *planes,
                       FlowMediaPlace place, FlowStream *stream);

G_END_DECLS
