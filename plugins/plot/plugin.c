/* The plugin `dataflowplot`. It stands apart so that `dataflow` needs neither Cairo nor fonts. */
#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE(flowplot);

static gboolean plugin_init(GstPlugin *plugin) {
  return GST_ELEMENT_REGISTER(flowplot, plugin);
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dataflowplot, "Charts of streams of tables", plugin_init,
                  FLOW_VERSION, "LGPL", PACKAGE, "Unknown package origin")
