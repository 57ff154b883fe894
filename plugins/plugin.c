/* The plugin `dataflow`. Loading it touches no device, so its elements are there with or without a GPU. */
#include "plugins/base/tracer.h"

/* Each is defined in its own file by GST_ELEMENT_REGISTER_DEFINE. */
#define ELEMENTS(X)                                                                                                    \
  X(flowsweepsrc)                                                                                                      \
  X(flowmap)                                                                                                           \
  X(flowscan)                                                                                                          \
  X(flowrecur)                                                                                                         \
  X(flowrolling)                                                                                                       \
  X(flowfilter)                                                                                                        \
  X(flowreduce)                                                                                                        \
  X(flowwindow)                                                                                                        \
  X(flowframe)                                                                                                         \
  X(flowconvolve)                                                                                                      \
  X(flowsort)                                                                                                          \
  X(flowhistogram)                                                                                                     \
  X(flowgmm)                                                                                                           \
  X(flowkernel)                                                                                                        \
  X(flowzip)                                                                                                           \
  X(flowjoin)                                                                                                          \
  X(flowfrommedia)                                                                                                     \
  X(flowtomedia)                                                                                                       \
  X(flowfilesrc)                                                                                                       \
  X(flowfilesink)                                                                                                      \
  X(flowcsvdec)                                                                                                        \
  X(flowcsvenc)                                                                                                        \
  X(flownpydec)                                                                                                        \
  X(flownpyenc)                                                                                                        \
  X(flowrawdec)                                                                                                        \
  X(flowrawenc)                                                                                                        \
  X(flowjsondec)                                                                                                       \
  X(flowjsonenc)                                                                                                       \
  X(flowarrowdec)                                                                                                      \
  X(flowarrowenc)                                                                                                      \
  X(flowmessage)                                                                                                       \
  X(flowprint)

#define DECLARE(name) GST_ELEMENT_REGISTER_DECLARE(name);
ELEMENTS(DECLARE)

static gboolean plugin_init(GstPlugin *plugin) {
  gboolean is_registered = gst_tracer_register(plugin, "flowstats", FLOW_TYPE_TRACER);
#define REGISTER(name) is_registered &= GST_ELEMENT_REGISTER(name, plugin);
  ELEMENTS(REGISTER)
  return is_registered;
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dataflow,
                  "Computation on streams of tables, on a GPU or the CPU", plugin_init, FLOW_VERSION, "LGPL", PACKAGE,
                  "Unknown package origin")
