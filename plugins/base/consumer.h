/* What sinks and encoders share: it turns buffers into pieces stored on the host, and tells of a schema before its
 * first rows. */
#pragma once

#include "plugins/base/inlet.h"
#include "plugins/base/placement.h"

G_BEGIN_DECLS

typedef struct {
  gboolean (*set_schema)(GstElement *element, FlowSchema *schema, GError **error);
  /* Asked before each piece is computed. At 0 the rest of the buffer is dropped. */
  gint64 (*rows_wanted)(GstElement *element);
  gboolean (*write)(GstElement *element, FlowBatch *batch, GError **error);
} FlowConsumerHooks;

/* Starts as zeros but for `hooks` and `placement.element`. */
typedef struct {
  const FlowConsumerHooks *hooks;
  FlowInlet inlet;
  FlowPlacement placement;
  FlowSchema *announced;
} FlowConsumer;

/* Borrows the buffer. */
gboolean flow_consumer_consume(FlowConsumer *consumer, GstBuffer *buffer, GError **error);
/* At EOS: tells of the schema if no rows came. */
gboolean flow_consumer_finish(FlowConsumer *consumer, GError **error);
/* Forgets the stream so far, but not its caps. */
void flow_consumer_rewind(FlowConsumer *consumer);
void flow_consumer_reset(FlowConsumer *consumer);

G_END_DECLS
