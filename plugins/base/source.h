/* The base class of elements that make batches. It owns `device` and `batch-rows`, caps, and progress queries. */
#pragma once

#include <gst/base/gstbasesrc.h>

#include "common/types/shard.h"
#include "plugins/base/element.h"

G_BEGIN_DECLS

#define FLOW_TYPE_SOURCE (flow_source_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowSource, flow_source, FLOW, SOURCE, GstBaseSrc)

struct _FlowSourceClass {
  GstBaseSrcClass parent_class;

  /* From READY to PAUSED: checks settings and opens the input. */
  gboolean (*start)(FlowSource *source, GError **error);
  /* From PAUSED to READY, whether or not `start` has succeeded. */
  void (*stop)(FlowSource *source);
  /* Sets `*batch` to the next rows, or leaves it NULL at the end. The base class moves them to the device and cuts them
   * to `batch-rows`. Caps follow the batches' schemas, so a stream with no rows gives one batch with none.
   * A source that may block also overrides GstBaseSrc's `unlock`, and then returns FALSE with no error. */
  gboolean (*next)(FlowSource *source, FlowBatch **batch, GError **error);
  /* Optional, and for any state: whether only rank 0 of a job can read the input. Under `shard=auto` that rank then has
   * all the rows, and the others call `stand_aside` in place of `start` and `next`. */
  gboolean (*is_for_root)(FlowSource *source);
  void (*stand_aside)(FlowSource *source);
};

/* Adds `shard`. */
void flow_source_class_add_shard(FlowSourceClass *klass);
/* The part of its rows that the source is to give. */
FlowShard flow_source_get_shard(FlowSource *source);
/* `batch-rows`, or `fallback` if it is not set. No batch is cut unless it is set. */
gint64 flow_source_get_batch_rows(FlowSource *source, gint64 fallback);
/* For a source that makes batches on the device itself. Waits for the device to start, so call it from `next`. */
FlowStream *flow_source_get_stream(FlowSource *source, GError **error);
/* What position and duration queries are told, in GST_FORMAT_DEFAULT (rows) or GST_FORMAT_BYTES. The duration may be
 * -1. For any thread. */
void flow_source_set_progress(FlowSource *source, GstFormat format, gint64 position, gint64 duration);

G_END_DECLS
