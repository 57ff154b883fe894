/* flowexchange: moves rows between the ranks of an MPI job.
 *
 * Upstream's thread sends the rows (dispatch.h), and a thread of the element's own pushes those that come
 * (delivery.h). Each stream has a channel of its own. With one rank it starts no MPI. */
#include "common/expr/syntax.h"
#include "common/types/job.h"
#include "kernels/cpu/memory.h"
#include "kernels/operators/devices.h"
#include "plugins/base/ancestry.h"
#include "plugins/base/element.h"
#include "plugins/base/gathering.h"
#include "plugins/base/lifecycle.h"
#include "plugins/base/profiler.h"
#include "plugins/base/relay.h"
#include "plugins/mpi/courier.h"
#include "plugins/mpi/deadlock.h"
#include "plugins/mpi/delivery.h"
#include "plugins/mpi/dispatch.h"

#define ADDRESSINGS FLOW_WORDS("root", "all", "key", "self")
#define ORDERS FLOW_WORDS("arrival", "rank")

G_DECLARE_FINAL_TYPE(FlowExchange, flow_exchange, FLOW, EXCHANGE, GstElement)

struct _FlowExchange {
  GstElement parent;
  GstPad *sink_pad;
  FlowChannelSettings settings; /* it has a depot from start to stop */
  FlowChannel *channel;         /* replaced under the object's lock, while neither half is at work */
  GstBus *bus;
  gulong error_handler;
  FlowDelivery delivery;

  /* For upstream's thread. */
  FlowDispatch dispatch;
  gboolean has_ended;
  gboolean runs_to_end; /* even if no rank wants more rows */
};

G_DEFINE_FINAL_TYPE(FlowExchange, flow_exchange, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(flowexchange, "flowexchange", GST_RANK_NONE, flow_exchange_get_type())

/* Channels */

static FlowChannel *ref_channel(FlowExchange *self) {
  GST_OBJECT_LOCK(self);
  FlowChannel *channel = self->channel ? flow_channel_ref(self->channel) : NULL;
  GST_OBJECT_UNLOCK(self);
  return channel;
}

static void stop_channel(FlowExchange *self) {
  g_autoptr(FlowChannel) channel = ref_channel(self);
  if (channel)
    flow_channel_stop(channel);
}

/* A stock source follows its error with EOS, at which the other ranks would take part of the stream for the whole. */
static void watch_error(G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer channel) {
  g_autoptr(GError) error = NULL;
  gst_message_parse_error(message, &error, NULL);
  flow_channel_abort(channel, GST_MESSAGE_SRC_NAME(message), error->message);
}

static void release_channel(gpointer channel, G_GNUC_UNUSED GClosure *closure) {
  flow_channel_unref(channel);
}

static void replace_channel(FlowExchange *self, FlowChannel *channel) {
  stop_channel(self);
  if (self->bus) {
    g_clear_signal_handler(&self->error_handler, self->bus);
    gst_bus_disable_sync_message_emission(self->bus);
    gst_clear_object(&self->bus);
  }
  GST_OBJECT_LOCK(self);
  G_GNUC_UNUSED g_autoptr(FlowChannel) old = self->channel;
  self->channel = channel;
  GST_OBJECT_UNLOCK(self);
  g_autoptr(GstObject) top = flow_get_top(self);
  self->bus = channel ? gst_element_get_bus(GST_ELEMENT(top)) : NULL;
  if (!self->bus)
    return;
  gst_bus_enable_sync_message_emission(self->bus);
  self->error_handler = g_signal_connect_data(self->bus, "sync-message::error", G_CALLBACK(watch_error),
                                              flow_channel_ref(channel), release_channel, 0);
}

static char *describe_terms(FlowExchange *self) {
  const char *location = g_object_get_data(G_OBJECT(self), FLOW_GATHERING_LOCATION);
  const char *by = self->dispatch.by;
  GString *terms = g_string_new(NULL);
  g_string_printf(terms, "version " FLOW_VERSION " with to=%s order=%s", ADDRESSINGS[self->settings.to],
                  ORDERS[self->settings.is_in_rank_order]);
  if (by)
    g_string_append_printf(terms, " by=\"%s\"", by);
  if (location && *location)
    g_string_append_printf(terms, " for a sink with location=%s and no gather=false", location);
  return g_string_free(terms, FALSE);
}

static gboolean open_channel(FlowExchange *self, GError **error) {
  replace_channel(self, flow_channel_new(&self->settings));
  flow_dispatch_restart(&self->dispatch, self->channel);
  self->has_ended = FALSE;
  g_autofree char *name = gst_element_get_name(self);
  g_autofree char *terms = describe_terms(self);
  return flow_job()->size == 1 || flow_courier_connect(self->channel, name, terms, error);
}

static void deliver(gpointer data) {
  FlowExchange *self = data;
  flow_delivery_run(&self->delivery, self->channel);
  gst_pad_pause_task(self->delivery.outlet.pad);
}

static void fail(FlowExchange *self, const GError *error) {
  flow_channel_abort(self->channel, GST_ELEMENT_NAME(self), error->message);
  flow_post_error(self, error);
}

/* The last stream has been delivered or given up. */
static void begin_next_stream(FlowExchange *self) {
  g_autoptr(GError) error = NULL;
  if (!open_channel(self, &error))
    fail(self, error);
  GST_OBJECT_LOCK(self->sink_pad);
  gboolean is_stopping = GST_PAD_IS_FLUSHING(self->sink_pad);
  GST_OBJECT_UNLOCK(self->sink_pad);
  if (is_stopping)
    stop_channel(self);
  gst_pad_start_task(self->delivery.outlet.pad, deliver, self, NULL);
}

/* Input */

static GstFlowReturn chain(G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *input) {
  FLOW_PROFILE(parent);
  FlowExchange *self = FLOW_EXCHANGE(parent);
  g_autoptr(GstBuffer) buffer = input;
  g_autoptr(GError) error = NULL;
  if (flow_channel_is_closed(self->channel))
    return FLOW_RETURN_FAILED;
  FlowPhase outer = flow_phase_set(flow_buffer_get_phase(buffer));
  gboolean is_sent = gst_buffer_n_memory(buffer) == 0 || flow_dispatch_buffer(&self->dispatch, buffer, &error);
  flow_phase_set(outer);
  if (error)
    fail(self, error);
  if (!is_sent)
    return FLOW_RETURN_FAILED;
  return self->runs_to_end || flow_channel_is_wanted(self->channel) ? GST_FLOW_OK : GST_FLOW_EOS;
}

static void take_caps(FlowExchange *self, GstEvent *event) {
  FlowAncestry ancestry = {0};
  flow_ancestry_trace(&ancestry, self->sink_pad);
  /* A tee that is told EOS by one branch cuts the others short. A sink that has enough lets one process run on too. */
  self->runs_to_end = ancestry.is_forked || g_object_get_data(G_OBJECT(self), FLOW_GATHERING_LOCATION);
  flow_ancestry_clear(&ancestry);
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  g_autoptr(GError) error = NULL;
  if (!flow_dispatch_set_caps(&self->dispatch, caps, &error) && !flow_channel_is_closed(self->channel))
    fail(self, error);
}

static void take_serialized(FlowExchange *self, GstEvent *event) {
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_STREAM_START && self->has_ended) {
    flow_channel_await_closing(self->channel);
    gst_pad_pause_task(self->delivery.outlet.pad);
    begin_next_stream(self);
  } else if (type == GST_EVENT_CAPS) {
    take_caps(self, event);
  } else if (type == GST_EVENT_GAP) {
    flow_dispatch_gap(&self->dispatch);
  } else if (type == GST_EVENT_EOS) {
    self->has_ended = TRUE;
    flow_dispatch_end(&self->dispatch);
  } else if (flow_event_parse_sender_news(event, &(FlowSenderNews){0})) {
    self->dispatch.is_mixed = TRUE;
  }
}

/* The output is a stream of its own, so serialized events end here. */
static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  FlowExchange *self = FLOW_EXCHANGE(parent);
  GstPad *source_pad = self->delivery.outlet.pad;
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP) {
    stop_channel(self);
    if (type == GST_EVENT_FLUSH_STOP)
      gst_pad_pause_task(source_pad);
    gboolean is_pushed = gst_pad_push_event(source_pad, event);
    if (type == GST_EVENT_FLUSH_STOP)
      begin_next_stream(self);
    return is_pushed;
  }
  if (!GST_EVENT_IS_SERIALIZED(event))
    return gst_pad_event_default(pad, parent, event);
  take_serialized(self, event);
  gst_event_unref(event);
  return TRUE;
}

static gboolean judge(GstPad *pad, G_GNUC_UNUSED FlowSchema *schema, GError **error) {
  return !gst_pad_has_current_caps(pad) ||
         flow_fail(error, FLOW_ERROR_DATA, "The columns of an exchange cannot change during a stream.");
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (flow_query_is_proposal(query))
    return flow_proposal_answer(query, pad, judge);
  return !GST_QUERY_IS_SERIALIZED(query) && gst_pad_query_default(pad, parent, query);
}

/* Output */

/* One rank cannot seek for the others. */
static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK || flow_job()->size == 1)
    return gst_pad_event_default(pad, parent, event);
  gst_event_unref(event);
  return FALSE;
}

/* Sinks ask before this element has started, and so before it has latched its settings. */
static FlowSpread get_spread(FlowExchange *self) {
  g_autofree char *to = NULL;
  g_autofree char *by = NULL;
  g_object_get(self, "to", &to, "by", &by, NULL);
  if (g_strcmp0(to, "self") == 0)
    return flow_pad_get_spread(self->sink_pad);
  if (g_strcmp0(to, "all") == 0)
    return FLOW_SPREAD_COPIES;
  return flow_syntax_is_blank(by) ? FLOW_SPREAD_ROOT : FLOW_SPREAD_SCATTERED;
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (flow_query_is_spread(query))
    return flow_spread_answer(query, get_spread(FLOW_EXCHANGE(parent)));
  g_autoptr(FlowChannel) channel = ref_channel(FLOW_EXCHANGE(parent));
  if (channel && flow_deadlock_answer(query, GST_ELEMENT(parent), channel))
    return TRUE;
  return (GST_QUERY_TYPE(query) != GST_QUERY_SEEKING || flow_job()->size == 1) &&
         gst_pad_query_default(pad, parent, query);
}

/* Life cycle */

static gboolean read_settings(FlowExchange *self, GError **error) {
  const char *by = flow_setting_text(self, "by");
  by = flow_syntax_is_blank(by) ? NULL : by;
  int to = by ? FLOW_TO_KEY : FLOW_TO_ROOT;
  if (!flow_setting_choice(self, "to", ADDRESSINGS, &to, error) ||
      !flow_setting_choice(self, "order", ORDERS, &self->settings.is_in_rank_order, error) ||
      !flow_devices_check_name(flow_setting_text(self, "device"), error))
    return FALSE;
  if (to == FLOW_TO_KEY && !by)
    return flow_fail(error, FLOW_ERROR_SETTING, "to=key needs by, the keys that choose each row's rank.");
  if (to != FLOW_TO_KEY && by)
    return flow_fail(error, FLOW_ERROR_SETTING, "by is for to=key, not to=%s.", ADDRESSINGS[to]);
  self->settings.to = (FlowAddressing)to;
  self->dispatch.by = by;
  g_autoptr(GPtrArray) keys = flow_parse_optional_items(by, error);
  return keys != NULL;
}

static void prepare(GstElement *element) {
  if (flow_job()->size > 1)
    flow_courier_prepare();
  if (!g_str_equal(flow_setting_text(element, "device"), "auto"))
    flow_placement_prepare(&FLOW_EXCHANGE(element)->delivery.placement);
}

static gboolean start(GstElement *element, GError **error) {
  FlowExchange *self = FLOW_EXCHANGE(element);
  flow_cpu_memory_hold();
  flow_outlet_start(&self->delivery.outlet);
  self->settings.depot = flow_depot_new(flow_setting_text(self, "device"));
  self->settings.ring = flow_courier_ring;
  return read_settings(self, error) && flow_job_check(error) && open_channel(self, error);
}

static void stop(GstElement *element) {
  FlowExchange *self = FLOW_EXCHANGE(element);
  if (!self->settings.depot)
    return;
  gst_pad_stop_task(self->delivery.outlet.pad);
  replace_channel(self, NULL);
  flow_dispatch_reset(&self->dispatch);
  flow_placement_reset(&self->delivery.placement);
  flow_outlet_stop(&self->delivery.outlet);
  g_clear_pointer(&self->settings.depot, flow_depot_unref);
  flow_cpu_memory_release();
}

/* The source pad is activated first, and deactivated first. */
static gboolean activate_source(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean is_active) {
  FlowExchange *self = FLOW_EXCHANGE(parent);
  if (is_active)
    return mode == GST_PAD_MODE_PUSH && self->channel && gst_pad_start_task(pad, deliver, self, NULL);
  stop_channel(self);
  return gst_pad_stop_task(pad);
}

/* Upstream's thread may have begun another stream since. */
static gboolean activate_sink(G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstPadMode mode, gboolean is_active) {
  if (!is_active)
    stop_channel(FLOW_EXCHANGE(parent));
  return mode == GST_PAD_MODE_PUSH;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {prepare, start, stop};
  return flow_lifecycle_change_state(&lifecycle, flow_exchange_parent_class, element, transition);
}

/* The pads are made here because in an instance's init function the class's templates are out of reach. */
static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_exchange_parent_class)->constructed(object);
  FlowExchange *self = FLOW_EXCHANGE(object);
  GstElement *element = GST_ELEMENT(object);
  self->sink_pad = gst_pad_new_from_template(gst_element_get_pad_template(element, "sink"), "sink");
  gst_pad_set_activatemode_function(self->sink_pad, activate_sink);
  gst_pad_set_chain_function(self->sink_pad, chain);
  flow_pad_set_event_handler(self->sink_pad, sink_event);
  flow_pad_set_query_handler(self->sink_pad, sink_query);
  GST_PAD_SET_ACCEPT_TEMPLATE(self->sink_pad);
  GST_PAD_SET_ACCEPT_INTERSECT(self->sink_pad);
  gst_element_add_pad(element, self->sink_pad);
  flow_outlet_init(&self->delivery.outlet, element);
  gst_pad_set_activatemode_function(self->delivery.outlet.pad, activate_source);
  flow_pad_set_event_handler(self->delivery.outlet.pad, source_event);
  flow_pad_set_query_handler(self->delivery.outlet.pad, source_query);
}

static void flow_exchange_class_init(FlowExchangeClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
  flow_class_describe(klass, "Dataflow exchange", "Filter/Network/Dataflow",
                      "Moves rows between the ranks of an MPI job: to rank 0, to all, or to the rank of their key. "
                      "Without mpirun there is one rank",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(1000)\" shard=auto "
                      "! flowreduce expr=\"n = count()\" ! flowexchange to=root ! flowreduce expr=\"n = sum(n)\" "
                      "! flowprint");
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_text(klass, "to",
                      "Where rows go: root (rank 0), all, key (the rank that their keys choose), or self (nowhere, but "
                      "all ranks end together); if unset, key with by and root without",
                      NULL);
  flow_class_add_text(klass, "by", "For to=key: the keys, such as \"borough, h = hour(time)\"", NULL);
  flow_class_add_text(klass, "order",
                      "How the ranks' rows are merged: arrival (as they come), or rank (all of rank 0's, then all of "
                      "rank 1's)",
                      "arrival");
  flow_class_add_text(klass, "device",
                      "Where to put the rows: cpu, cuda, cuda:N, or auto for this rank's GPU if they left one", "auto");
}

static void flow_exchange_init(FlowExchange *self) {
  self->dispatch.placement.element = self->delivery.placement.element = GST_ELEMENT(self);
}
