/* The base class of elements that consume batches. It computes them and brings them to the host. Unlike other sinks,
 * these default to `async=false sync=false`. */
#pragma once

#include <gst/base/gstbasesink.h>

#include "plugins/base/element.h"

G_BEGIN_DECLS

#define FLOW_TYPE_SINK (flow_sink_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowSink, flow_sink, FLOW, SINK, GstBaseSink)

struct _FlowSinkClass {
  GstBaseSinkClass parent_class;

  /* From READY to PAUSED: checks settings and opens the output. A flush is a `stop`, a `start` and a `set_schema`. */
  gboolean (*start)(FlowSink *sink, GError **error);
  /* From PAUSED to READY, and after a `start` that failed. With no `finish` before it, the stream was not whole. */
  void (*stop)(FlowSink *sink);
  /* Before the first rows, or at EOS if there were none; and again if the schema changes. */
  gboolean (*set_schema)(FlowSink *sink, FlowSchema *schema, GError **error);
  /* From 1 to 2^22 rows, stored on the host. */
  gboolean (*write)(FlowSink *sink, FlowBatch *batch, GError **error);
  /* At EOS, which may come with no schema before it. May be NULL. */
  gboolean (*finish)(FlowSink *sink, GError **error);
  /* How many more rows are worth computing; `write` may still be given more. At 0, batches are dropped. May be NULL. */
  gint64 (*rows_wanted)(FlowSink *sink);
};

/* For a hook, other than `start` and `stop`, to ask now and then while it waits or works for long. It sits out a pause.
 * At a flush or a stop it returns FALSE, and so must the hook. */
gboolean flow_sink_may_continue(FlowSink *sink);

G_END_DECLS
