/* The receiving end of a stream of batches. It checks that buffers hold what the caps promised. */
#pragma once

#include <gst/gst.h>

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  FlowSchema *schema;  /* of the caps, or NULL */
  FlowSchema *checked; /* the last batch's, which was equal to that */
} FlowInlet;

gboolean flow_inlet_set_caps(FlowInlet *inlet, const GstCaps *caps, GError **error);
/* The buffer's batch, borrowed. */
FlowBatch *flow_inlet_get_batch(FlowInlet *inlet, GstBuffer *buffer, GError **error);
void flow_inlet_reset(FlowInlet *inlet);

G_END_DECLS
