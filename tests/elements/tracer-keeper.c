/* GStreamer never releases the factory of a tracer that is in use. This plugin keeps the address of every tracer's
 * factory, so that LeakSanitizer does not report it: a suppression would cost each process a third of a second.
 * It works only where plugins are scanned in the process. */
#include <gst/gst.h>

static GSList *factories;

static void keep(G_GNUC_UNUSED GstRegistry *registry, GstPluginFeature *feature, G_GNUC_UNUSED gpointer data) {
  if (GST_IS_TRACER_FACTORY(feature))
    factories = g_slist_prepend(factories, feature);
}

static gboolean plugin_init(G_GNUC_UNUSED GstPlugin *plugin) {
  GList *known = gst_tracer_factory_get_list();
  for (GList *link = known; link; link = link->next)
    keep(NULL, link->data, NULL);
  gst_plugin_feature_list_free(known);
  g_signal_connect(gst_registry_get(), "feature-added", G_CALLBACK(keep), NULL);
  return TRUE;
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, tracerkeeper, "Hides a leak of GStreamer's own", plugin_init,
                  FLOW_VERSION, "LGPL", PACKAGE, "Unknown package origin")
