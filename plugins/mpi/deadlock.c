#include "plugins/mpi/deadlock.h"

#include "common/types/error.h"
#include "common/types/job.h"

#define NAME "flow-jam"
#define PERIOD (2 * G_TIME_SPAN_SECOND)

static GstQueryType jam_type(void) {
  return GST_QUERY_MAKE_TYPE(0x666a, GST_QUERY_TYPE_UPSTREAM);
}

gboolean flow_deadlock_watch(GstElement *exchange, FlowChannel *channel, GError **error) {
  while (flow_channel_find_stall(channel, PERIOD)) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(exchange, "sink");
    g_autoptr(GstQuery) query = gst_query_new_custom(jam_type(), gst_structure_new_empty(NAME));
    if (gst_pad_peer_query(pad, query))
      return flow_fail(error, FLOW_ERROR_SETTING,
                       "Too many rows stream from %s to be put in the order of their ranks: rank %u waits for the "
                       "earlier ranks, and they wait for it to take their rows. Exchange them with order=arrival, and "
                       "sort them after that.",
                       gst_structure_get_string(gst_query_get_structure(query), "exchange"), flow_job()->rank);
  }
  return TRUE;
}

gboolean flow_deadlock_answer(GstQuery *query, GstElement *exchange, FlowChannel *channel) {
  if (GST_QUERY_TYPE(query) != jam_type() || !gst_structure_has_name(gst_query_get_structure(query), NAME) ||
      !flow_channel_is_jammed(channel))
    return FALSE;
  g_autofree char *name = gst_element_get_name(exchange);
  gst_structure_set(gst_query_writable_structure(query), "exchange", G_TYPE_STRING, name, NULL);
  return TRUE;
}
