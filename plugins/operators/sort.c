/* flowsort: not written yet, and so not registered. */
#include <gst/gst.h>

static gboolean register_nothing(G_GNUC_UNUSED GstPlugin *plugin) {
  return TRUE;
}

GST_ELEMENT_REGISTER_DEFINE_CUSTOM(flowsort, register_nothing)
