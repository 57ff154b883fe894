/* The base class of sinks that put their rows through a FlowWriter to a file or a pipe. */
#pragma once

#include "common/formats/format.h"
#include "plugins/base/sink.h"

G_BEGIN_DECLS

#define FLOW_TYPE_WRITER_SINK (flow_writer_sink_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowWriterSink, flow_writer_sink, FLOW, WRITER_SINK, FlowSink)

struct _FlowWriterSinkClass {
  FlowSinkClass parent_class;
};

/* For FlowSink's `start`, the one hook that a subclass gives. A `location` that ends in .gz is packed. Rows after
 * `most_rows` are dropped. */
gboolean flow_writer_sink_open(FlowSink *sink, const FlowFormat *format, const char *location, gint64 most_rows,
                               GError **error);

G_END_DECLS
