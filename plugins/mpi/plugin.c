/* The plugin `dataflowmpi`. It stands apart so that `dataflow` does not need MPI. */
#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE(flowexchange);

static gboolean plugin_init(GstPlugin *plugin) {
  return GST_ELEMENT_REGISTER(flowexchange, plugin);
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dataflowmpi, "Streams of tables across the ranks of an MPI job",
                  plugin_init, FLOW_VERSION, "LGPL", PACKAGE, "Unknown package origin")
