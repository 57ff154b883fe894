/* The plugin `dataflowarrow`. It has no elements: it lets those for files read and write Arrow IPC and Parquet. They
 * load it when they meet one of these formats, so that no other pipeline waits for Arrow's libraries. */
#include <gst/gst.h>

#include "plugins/arrow/codec.h"

static gboolean plugin_init(G_GNUC_UNUSED GstPlugin *plugin) {
  static const FlowCodec codec = {flow_arrow_parser_new, flow_arrow_writer_new};
  flow_formats_set_arrow_codec(&codec);
  return TRUE;
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dataflowarrow, "Arrow IPC and Parquet for the dataflow plugin",
                  plugin_init, FLOW_VERSION, "LGPL", PACKAGE, "Unknown package origin")
