#include "plugins/base/gathering.h"

#include "common/types/job.h"
#include "plugins/base/messages.h"
#include "plugins/base/settings.h"

#include <string.h>

void flow_class_add_gather(gpointer element_class) {
  flow_class_add_flag(element_class, "gather",
                      "In an MPI job, whether rank 0 alone writes the rows of a sharded or exchanged stream", TRUE);
}

static void take_out(FlowGathering *gathering) {
  g_autoptr(GstElement) exchange = g_steal_pointer(&gathering->exchange);
  g_autoptr(GstObject) bin = exchange ? gst_object_get_parent(GST_OBJECT(exchange)) : NULL;
  if (!bin) {
    if (exchange)
      gst_element_set_state(exchange, GST_STATE_NULL);
    return;
  }
  g_autoptr(GstPad) sink_pad = gst_element_get_static_pad(exchange, "sink");
  g_autoptr(GstPad) source_pad = gst_element_get_static_pad(exchange, "src");
  g_autoptr(GstPad) upstream = gst_pad_get_peer(sink_pad);
  g_autoptr(GstPad) downstream = gst_pad_get_peer(source_pad);
  gst_element_set_locked_state(exchange, TRUE);
  gst_element_set_state(exchange, GST_STATE_NULL);
  gst_bin_remove(GST_BIN(bin), exchange);
  if (upstream && downstream)
    gst_pad_link_full(upstream, downstream, GST_PAD_LINK_CHECK_NOTHING);
}

static gboolean put_in(GstElement *exchange, GstPad *downstream) {
  g_autoptr(GstObject) bin = gst_object_get_parent(GST_OBJECT_PARENT(downstream));
  g_autoptr(GstPad) upstream = gst_pad_get_peer(downstream);
  g_autoptr(GstPad) sink_pad = gst_element_get_static_pad(exchange, "sink");
  g_autoptr(GstPad) source_pad = gst_element_get_static_pad(exchange, "src");
  return GST_IS_BIN(bin) && upstream && gst_bin_add(GST_BIN(bin), exchange) && gst_pad_unlink(upstream, downstream) &&
         gst_pad_link_full(source_pad, downstream, GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK &&
         gst_pad_link_full(upstream, sink_pad, GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK;
}

static gboolean needs_exchange(FlowSpread spread) {
  return flow_spread_is_split(spread) || spread == FLOW_SPREAD_COPIES;
}

/* An exchange starts MPI as it goes to READY, which is safe only while no other branch is running. */
static void start_mpi(GstPad *sink_pad) {
  gboolean is_wanted = FALSE;
  if (flow_has_setting(GST_PAD_PARENT(sink_pad), "gather"))
    g_object_get(GST_PAD_PARENT(sink_pad), "gather", &is_wanted, NULL);
  if (!is_wanted || !needs_exchange(flow_pad_get_spread(sink_pad)))
    return;
  GstElement *exchange = gst_element_factory_make("flowexchange", NULL);
  if (!exchange)
    return;
  gst_element_set_state(gst_object_ref_sink(exchange), GST_STATE_READY);
  gst_element_set_state(exchange, GST_STATE_NULL);
  gst_object_unref(exchange);
}

/* Rank order makes a rank wait for those before it. Behind another exchange, they may be waiting for it. */
static gboolean make_exchange(FlowGathering *gathering, GstElement *element, const char *location, GError **error) {
  g_autofree char *own_name = gst_element_get_name(element);
  g_autofree char *name = g_strconcat(own_name, "-gather", NULL);
  GstElement *exchange = gst_element_factory_make("flowexchange", name);
  if (!exchange)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The rows of %u ranks come to this element, but the plugin dataflowmpi, which would bring them "
                     "together, is not installed. Install it, or set gather=false and give each rank its own output.",
                     flow_job()->size);
  gathering->exchange = gst_object_ref_sink(exchange);
  g_object_set(exchange, "to", gathering->moves_rows ? "root" : "self", "order",
               gathering->moves_rows && gathering->spread == FLOW_SPREAD_SHARDS ? "rank" : "arrival", "device",
               gathering->moves_rows ? "cpu" : "auto", NULL);
  g_object_set_data_full(G_OBJECT(exchange), FLOW_GATHERING_LOCATION, g_strdup(location ? location : ""), g_free);
  return TRUE;
}

gboolean flow_gathering_plan(FlowGathering *gathering, GstPad *sink_pad, GError **error) {
  take_out(gathering);
  GstElement *element = GST_PAD_PARENT(sink_pad);
  const char *location = flow_has_setting(element, "location") ? flow_setting_text(element, "location") : NULL;
  FlowSpread spread = flow_pad_get_spread(sink_pad);
  gboolean is_wanted = flow_has_setting(element, "gather") && flow_setting_flag(element, "gather");
  gboolean is_shared = is_wanted && spread && !(location && strstr(location, FLOW_RANK_MARK));
  *gathering = (FlowGathering){.is_idle = flow_spread_is_elsewhere(spread) || (is_shared && flow_job()->rank > 0),
                               .is_wanted = is_wanted,
                               .moves_rows = is_shared && flow_spread_is_split(spread),
                               .spread = spread};
  return !is_wanted || !needs_exchange(spread) || make_exchange(gathering, element, location, error);
}

GstStateChangeReturn flow_gathering_follow_state(FlowGathering *gathering, GstPad *sink_pad, GstStateChange transition,
                                                 GstStateChangeReturn result) {
  if (transition == GST_STATE_CHANGE_NULL_TO_READY)
    start_mpi(sink_pad);
  gboolean is_starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  if (transition == GST_STATE_CHANGE_READY_TO_NULL || (is_starting && result == GST_STATE_CHANGE_FAILURE))
    take_out(gathering);
  if (!is_starting || !gathering->exchange)
    return result;
  /* An exchange that fails to start says why, and fails again when its bin comes to it. */
  if (put_in(gathering->exchange, sink_pad)) {
    gst_element_sync_state_with_parent(gathering->exchange);
    return result;
  }
  g_autoptr(GError) error = NULL;
  flow_fail(&error, FLOW_ERROR_SETTING, "Could not put %s before this element, to bring the ranks' rows together.",
            GST_ELEMENT_NAME(gathering->exchange));
  flow_post_error(GST_PAD_PARENT(sink_pad), error);
  return result;
}

gboolean flow_gathering_check(const FlowGathering *gathering, GstPad *sink_pad, GError **error) {
  if (!gathering->is_wanted || gathering->spread)
    return TRUE;
  FlowSpread spread = flow_pad_get_spread(sink_pad);
  return !spread || spread == FLOW_SPREAD_ROOT ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "This element was linked to a stream of several ranks after it had started. Link it first, or put "
                   "flowexchange to=root before it, or set gather=false.");
}
