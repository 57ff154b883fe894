/* Where an element works: its `device` property, its stream on each device, and moving batches between devices. */
#pragma once

#include <gst/gst.h>

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* Starts as zeros but for `element`. Devices are opened, and streams made, only when they are first needed. */
typedef struct {
  GstElement *element;
  FlowDevice *named_device;
  GSList *streams;
} FlowPlacement;

/* Adds `device`, for an element that makes batches. */
void flow_class_add_maker_device(gpointer element_class);
/* Adds that and `batch-rows`. */
void flow_class_add_maker_settings(gpointer element_class);
/* Checks both. `*batch_rows` is 0 if it is not set. */
gboolean flow_check_maker_settings(gpointer element, gint64 *batch_rows, GError **error);

/* Lets the device that `device` names start in the background. */
void flow_placement_prepare(const FlowPlacement *placement);
/* The stream on the device that `device` names. Waits for the device to start. */
FlowStream *flow_placement_get_named_stream(FlowPlacement *placement, GError **error);
FlowStream *flow_placement_get_stream(FlowPlacement *placement, FlowDevice *device, GError **error);
/* The batch's rows, stored on the host. */
FlowBatch *flow_placement_download(FlowPlacement *placement, FlowBatch *batch, GError **error);
/* A new reference to the batch's rows on the stream's device. Leaving a GPU stores them. */
FlowBatch *flow_placement_move(FlowPlacement *placement, FlowBatch *batch, FlowStream *stream, GError **error);
/* The same, to the device that `device` names. */
FlowBatch *flow_placement_move_to_named(FlowPlacement *placement, FlowBatch *batch, GError **error);
/* Frees the streams, and forgets the device. */
void flow_placement_reset(FlowPlacement *placement);

G_END_DECLS
