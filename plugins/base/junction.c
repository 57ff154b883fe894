#include "plugins/base/junction.h"

#include "common/types/decimal.h"
#include "plugins/base/arbiter.h"
#include "plugins/base/lifecycle.h"
#include "plugins/base/memory-limit.h"
#include "plugins/base/messages.h"
#include "plugins/base/proposal.h"
#include "plugins/base/relay.h"
#include "plugins/base/spread.h"

#include <string.h>

typedef FlowArbiter FlowJunctionPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowJunction, flow_junction, GST_TYPE_ELEMENT)

/* Unchecked, since it runs for every buffer. */
static FlowJunctionPrivate *state_of(gpointer junction) {
  return flow_junction_get_instance_private(junction);
}

/* Downstream */

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  return flow_arbiter_receive(state_of(parent), (FlowTributary *)pad, GST_MINI_OBJECT(buffer));
}

/* Refusing an event would make upstream post an error of its own, so one that goes no further is still accepted. */
static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  FlowJunctionPrivate *state = state_of(parent);
  FlowTributary *input = FLOW_TRIBUTARY(pad);
  g_autoptr(GstEvent) owned = event;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START)
    flow_arbiter_start_flush(state, input, event);
  else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
    flow_arbiter_stop_flush(state, input, event);
  else if (!GST_EVENT_IS_SERIALIZED(event))
    return gst_pad_event_default(pad, parent, g_steal_pointer(&owned));
  else
    flow_arbiter_receive(state, input, GST_MINI_OBJECT(g_steal_pointer(&owned)));
  return TRUE;
}

static gboolean judge(GstPad *pad, FlowSchema *schema, GError **error) {
  return flow_arbiter_try_schema(state_of(GST_PAD_PARENT(pad)), FLOW_TRIBUTARY(pad), schema, error);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  return flow_query_is_proposal(query) ? flow_proposal_answer(query, pad, judge)
                                       : gst_pad_query_default(pad, parent, query);
}

/* Upstream */

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  g_autoptr(GstEvent) owned = event;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK)
    return flow_arbiter_seek(state_of(parent), event);
  /* An input that dropped frames to catch up would fall out of step with the others. */
  return GST_EVENT_TYPE(event) == GST_EVENT_QOS || gst_pad_event_default(pad, parent, g_steal_pointer(&owned));
}

static gboolean answer_spread(FlowJunction *self, GstQuery *query) {
  g_autoptr(GPtrArray) inputs = flow_arbiter_get_inputs(state_of(self));
  return flow_spread_answer(query, flow_pads_get_spread((GstPad *const *)inputs->pdata, inputs->len,
                                                        flow_confluence_keeps_tables(&state_of(self)->confluence)));
}

/* Progress is the first input's. The default handler gives the latency of the slowest. */
static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstQueryType type = GST_QUERY_TYPE(query);
  if (flow_query_is_spread(query))
    return answer_spread(FLOW_JUNCTION(parent), query);
  if (type != GST_QUERY_POSITION && type != GST_QUERY_DURATION && type != GST_QUERY_SEEKING &&
      type != GST_QUERY_SEGMENT && type != GST_QUERY_CONVERT)
    return gst_pad_query_default(pad, parent, query);
  g_autoptr(GPtrArray) inputs = flow_arbiter_get_inputs(state_of(parent));
  return inputs->len > 0 && gst_pad_peer_query(inputs->pdata[0], query);
}

/* Pads */

static GstPad *add_input(GstElement *element, GstPadTemplate *template, gint64 number) {
  GstPad *pad = GST_PAD(flow_arbiter_add_input(state_of(element), template, number));
  if (!pad)
    return NULL;
  gst_pad_set_chain_function(pad, chain);
  flow_pad_set_event_handler(pad, sink_event);
  flow_pad_set_query_handler(pad, sink_query);
  GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  GST_PAD_SET_ACCEPT_INTERSECT(pad);
  gst_element_add_pad(element, pad);
  return pad;
}

static GstPad *request_new_pad(GstElement *element, GstPadTemplate *template, const char *name,
                               G_GNUC_UNUSED const GstCaps *caps) {
  const char *pattern = GST_PAD_TEMPLATE_NAME_TEMPLATE(template);
  if (!name || g_str_equal(name, pattern))
    return add_input(element, template, -1);
  gsize stem = strcspn(pattern, "%");
  guint64 number = 0;
  if (strncmp(name, pattern, stem) != 0 || !flow_decimal_parse_within(name + stem, 0, G_MAXUINT, &number))
    return NULL;
  return add_input(element, template, (gint64)number);
}

static void release_pad(GstElement *element, GstPad *pad) {
  flow_arbiter_remove_input(state_of(element), FLOW_TRIBUTARY(pad));
}

void flow_junction_class_add_input(FlowJunctionClass *klass, const char *name) {
  g_autoptr(GstCaps) caps = gst_caps_new_empty_simple(FLOW_CAPS);
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  GstPadPresence presence = strchr(name, '%') ? GST_PAD_REQUEST : GST_PAD_ALWAYS;
  gst_element_class_add_pad_template(GST_ELEMENT_CLASS(klass),
                                     gst_pad_template_new(name, GST_PAD_SINK, presence, caps));
}

/* Life cycle */

static void prepare(GstElement *element) {
  if (!g_str_equal(flow_setting_text(element, "device"), "auto"))
    flow_placement_prepare(&state_of(element)->confluence.placement);
}

static gboolean start(GstElement *element, GError **error) {
  FlowJunctionPrivate *state = state_of(element);
  if (!flow_confluence_start(&state->confluence, error))
    return FALSE;
  flow_arbiter_set_running(state, TRUE);
  /* No error, since an application may link its inputs as they appear. */
  if (element->numsinkpads == 0)
    flow_post_warning(element, FLOW_ERROR_SETTING, "Nothing is linked to this element, so it waits for an input.");
  return TRUE;
}

static void stop(GstElement *element) {
  flow_arbiter_stop(state_of(element));
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {prepare, start, stop};
  flow_outlet_follow_state(&state_of(element)->confluence.outlet, transition);
  /* A pad cannot be deactivated while its thread is held back. */
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    flow_arbiter_set_running(state_of(element), FALSE);
  return flow_lifecycle_change_state(&lifecycle, flow_junction_parent_class, element, transition);
}

/* The pads are made here because in an instance's init function the subclass's templates are out of reach. */
static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_junction_parent_class)->constructed(object);
  GstElement *element = GST_ELEMENT(object);
  FlowConfluence *confluence = &state_of(object)->confluence;
  flow_arbiter_init(state_of(object), FLOW_JUNCTION(object));
  flow_pad_set_event_handler(confluence->outlet.pad, source_event);
  flow_pad_set_query_handler(confluence->outlet.pad, source_query);
  for (const GList *link = gst_element_get_pad_template_list(element); link; link = link->next)
    if (GST_PAD_TEMPLATE_DIRECTION(link->data) == GST_PAD_SINK &&
        GST_PAD_TEMPLATE_PRESENCE(link->data) == GST_PAD_ALWAYS)
      add_input(element, link->data, -1);
}

static void finalize(GObject *object) {
  flow_arbiter_clear(state_of(object));
  G_OBJECT_CLASS(flow_junction_parent_class)->finalize(object);
}

static void flow_junction_class_init(FlowJunctionClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_text(klass, "device", "Where to work: cpu, cuda, cuda:N, or auto for wherever the first input is",
                      "auto");
  flow_class_add_memory_limit(klass);
}

static void flow_junction_init(G_GNUC_UNUSED FlowJunction *self) {}
