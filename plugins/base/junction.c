#include "plugins/base/junction.h"

#include "common/types/decimal.h"
#include "plugins/base/confluence.h"
#include "plugins/base/lifecycle.h"
#include "plugins/base/messages.h"
#include "plugins/base/profiler.h"
#include "plugins/base/spread.h"

#include <string.h>

typedef struct {
  /* Never held while anything is pushed. It guards all but the confluence. */
  GMutex lock;
  GCond changed;
  GPtrArray *inputs; /* of FlowTributary, in order */
  gboolean inputs_have_changed;
  gboolean is_running;
  gboolean is_busy; /* a thread has the turn */
  guint n_seeks;    /* that are on their way upstream */
  gboolean is_flushing_downstream;
  GstEvent *flush_stop; /* held until the last input has been flushed */

  FlowConfluence confluence;
} FlowJunctionPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowJunction, flow_junction, GST_TYPE_ELEMENT)

/* Unchecked, since it runs for every buffer. */
static FlowJunctionPrivate *state_of(gpointer junction) {
  return flow_junction_get_instance_private(junction);
}

/* Turns */

/* The caller of this and the next three holds the lock. */
static GPtrArray *copy_inputs(const FlowJunctionPrivate *state) {
  GPtrArray *copy = g_ptr_array_new_with_free_func(gst_object_unref);
  for (guint i = 0; i < state->inputs->len; i++)
    g_ptr_array_add(copy, gst_object_ref(state->inputs->pdata[i]));
  return copy;
}

/* Lets every thread that waits look again. The next turn holds back those that are still ahead. */
static void announce_change(FlowJunctionPrivate *state) {
  for (guint i = 0; i < state->inputs->len; i++)
    ((FlowTributary *)state->inputs->pdata[i])->is_held_back = FALSE;
  g_atomic_int_set(&state->confluence.is_interrupted,
                   !state->is_running || state->n_seeks > 0 || state->is_flushing_downstream);
  g_cond_broadcast(&state->changed);
}

static gboolean is_any_flushing(const FlowJunctionPrivate *state) {
  for (guint i = 0; i < state->inputs->len; i++)
    if (((FlowTributary *)state->inputs->pdata[i])->is_flushing)
      return TRUE;
  return FALSE;
}

static gboolean is_refused(const FlowJunctionPrivate *state, const FlowTributary *input) {
  return !state->is_running || (input && (input->is_flushing || input->is_released));
}

/* FALSE if the element stops first, or `input`, which may be NULL, is flushed or released. */
static gboolean begin_turn(FlowJunctionPrivate *state, const FlowTributary *input, gboolean brings_rows) {
  g_mutex_lock(&state->lock);
  while (!is_refused(state, input) && (state->is_busy || (brings_rows && input->is_held_back)))
    g_cond_wait(&state->changed, &state->lock);
  gboolean has_turn = !is_refused(state, input);
  GPtrArray *inputs = NULL;
  if (has_turn) {
    state->is_busy = TRUE;
    inputs = state->inputs_have_changed ? copy_inputs(state) : NULL;
    state->inputs_have_changed = FALSE;
  }
  g_mutex_unlock(&state->lock);
  if (inputs)
    flow_confluence_set_inputs(&state->confluence, inputs);
  return has_turn;
}

/* Returns whether a flush is under way. */
static gboolean end_turn(FlowJunctionPrivate *state) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state->lock);
  for (guint i = 0; i < state->inputs->len; i++) {
    FlowTributary *input = state->inputs->pdata[i];
    input->is_held_back = !state->inputs_have_changed && flow_confluence_holds_back(&state->confluence, input);
  }
  state->is_busy = FALSE;
  g_cond_broadcast(&state->changed);
  return state->is_flushing_downstream;
}

/* For gst_element_call_async(), when work has become possible and no input's thread may come to do it. An
 * application's own thread must not, since a push may block until the pipeline plays. */
static void catch_up(GstElement *element, G_GNUC_UNUSED gpointer data) {
  FLOW_PROFILE(element);
  FlowJunctionPrivate *state = state_of(element);
  if (begin_turn(state, NULL, FALSE)) {
    flow_confluence_advance(&state->confluence);
    end_turn(state);
  }
}

/* Downstream */

/* Takes a buffer or a serialized event. */
static GstFlowReturn receive(FlowJunctionPrivate *state, FlowTributary *input, GstMiniObject *item) {
  FLOW_PROFILE(state->confluence.junction);
  if (!begin_turn(state, input, GST_IS_BUFFER(item))) {
    gst_mini_object_unref(item);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state->lock);
    return input->is_released ? GST_FLOW_OK : GST_FLOW_FLUSHING;
  }
  flow_confluence_receive(&state->confluence, input, item);
  flow_confluence_advance(&state->confluence);
  GstFlowReturn flow = flow_confluence_get_flow(&state->confluence, input);
  /* A source that is told FLUSHING for another input's flush would never start again. */
  return end_turn(state) ? GST_FLOW_OK : flow;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  return receive(state_of(parent), (FlowTributary *)pad, GST_MINI_OBJECT(buffer));
}

/* The first flush of any input goes downstream, where that input's thread may be blocked. */
static void start_flush(FlowJunctionPrivate *state, FlowTributary *input, GstEvent *event) {
  g_mutex_lock(&state->lock);
  gboolean is_first = !state->is_flushing_downstream;
  state->is_flushing_downstream = input->is_flushing = TRUE;
  input->flush_seqnum = gst_event_get_seqnum(event);
  announce_change(state);
  g_mutex_unlock(&state->lock);
  if (is_first)
    gst_pad_push_event(state->confluence.outlet.pad, gst_event_ref(event));
}

/* Ends the flush downstream, if no input is being flushed or is about to be. */
static void pass_on_flush_stop(FlowJunctionPrivate *state) {
  g_mutex_lock(&state->lock);
  GstEvent *event = state->n_seeks == 0 && !is_any_flushing(state) ? g_steal_pointer(&state->flush_stop) : NULL;
  g_mutex_unlock(&state->lock);
  if (event)
    gst_pad_push_event(state->confluence.outlet.pad, event);
  g_mutex_lock(&state->lock);
  if (event && !is_any_flushing(state))
    state->is_flushing_downstream = FALSE;
  announce_change(state);
  g_mutex_unlock(&state->lock);
}

static void stop_flush(FlowJunctionPrivate *state, FlowTributary *input, GstEvent *event) {
  if (!begin_turn(state, NULL, FALSE))
    return;
  g_mutex_lock(&state->lock);
  input->is_flushing = FALSE;
  gst_event_replace(&state->flush_stop, event);
  g_mutex_unlock(&state->lock);
  flow_confluence_flush(&state->confluence, input);
  pass_on_flush_stop(state);
  end_turn(state);
}

/* Refusing an event would make upstream post an error of its own, so one that goes no further is still accepted. */
static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  FlowJunctionPrivate *state = state_of(parent);
  FlowTributary *input = FLOW_TRIBUTARY(pad);
  g_autoptr(GstEvent) owned = event;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START)
    start_flush(state, input, event);
  else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
    stop_flush(state, input, event);
  else if (!GST_EVENT_IS_SERIALIZED(event))
    return gst_pad_event_default(pad, parent, g_steal_pointer(&owned));
  else
    receive(state, input, GST_MINI_OBJECT(g_steal_pointer(&owned)));
  return TRUE;
}

static gboolean judge(GstPad *pad, FlowSchema *schema, GError **error) {
  FlowJunctionPrivate *state = state_of(GST_PAD_PARENT(pad));
  if (!begin_turn(state, FLOW_TRIBUTARY(pad), FALSE))
    return TRUE;
  g_autoptr(FlowSchema) output = NULL;
  gboolean is_good = flow_confluence_try_schema(&state->confluence, FLOW_TRIBUTARY(pad), schema, &output, error);
  end_turn(state);
  return is_good && (!output || flow_pad_propose(state->confluence.outlet.pad, output, error));
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  return flow_query_is_proposal(query) ? flow_proposal_answer(query, pad, judge)
                                       : gst_pad_query_default(pad, parent, query);
}

/* Upstream */

static void report_partial_seek(FlowJunctionPrivate *state, const FlowTributary *refuser) {
  if (!begin_turn(state, NULL, FALSE))
    return;
  g_autoptr(GError) error = NULL;
  flow_fail(&error, FLOW_ERROR_DATA,
            "The input on the pad '%s' cannot seek, so its rows no longer go with the others'.", refuser->feed.name);
  flow_outlet_report(&state->confluence.outlet, error);
  end_turn(state);
}

/* Nothing is combined until every input has sought, or new rows of one would meet old rows of another. Without a flush
 * they would all the same, so only a single input may seek in that way. */
static gboolean seek(FlowJunction *self, GstEvent *event) {
  FlowJunctionPrivate *state = state_of(self);
  const FlowJunctionClass *klass = FLOW_JUNCTION_GET_CLASS(self);
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;
  gst_event_parse_seek(event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
  gboolean flushes = (flags & GST_SEEK_FLAG_FLUSH) != 0;
  g_mutex_lock(&state->lock);
  g_autoptr(GPtrArray) inputs = copy_inputs(state);
  state->n_seeks += flushes;
  announce_change(state);
  g_mutex_unlock(&state->lock);

  guint count = klass->keeps_tables && klass->keeps_tables(self) ? 1 : inputs->len;
  if (!flushes)
    return count == 1 && gst_pad_push_event(inputs->pdata[0], gst_event_ref(event));
  guint done = 0;
  for (; done < count; done++) {
    FlowTributary *input = inputs->pdata[done];
    g_mutex_lock(&state->lock);
    gboolean has_sought = input->flush_seqnum == gst_event_get_seqnum(event); /* by way of another branch of a tee */
    g_mutex_unlock(&state->lock);
    if (!has_sought && !gst_pad_push_event(GST_PAD(input), gst_event_ref(event)))
      break;
  }
  if (done > 0 && done < count)
    report_partial_seek(state, inputs->pdata[done]);

  g_mutex_lock(&state->lock);
  state->n_seeks--;
  g_mutex_unlock(&state->lock);
  pass_on_flush_stop(state);
  gst_element_call_async(GST_ELEMENT(self), catch_up, NULL, NULL);
  return done > 0 && done == count;
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  g_autoptr(GstEvent) owned = event;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK)
    return seek(FLOW_JUNCTION(parent), event);
  /* An input that dropped frames to catch up would fall out of step with the others. */
  return GST_EVENT_TYPE(event) == GST_EVENT_QOS || gst_pad_event_default(pad, parent, g_steal_pointer(&owned));
}

static gboolean answer_spread(FlowJunction *self, GstQuery *query) {
  FlowJunctionPrivate *state = state_of(self);
  const FlowJunctionClass *klass = FLOW_JUNCTION_GET_CLASS(self);
  g_mutex_lock(&state->lock);
  g_autoptr(GPtrArray) inputs = copy_inputs(state);
  g_mutex_unlock(&state->lock);
  return flow_spread_answer(query, flow_pads_get_spread((GstPad *const *)inputs->pdata, inputs->len,
                                                        klass->keeps_tables && klass->keeps_tables(self)));
}

/* Progress is the first input's. The default handler gives the latency of the slowest. */
static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstQueryType type = GST_QUERY_TYPE(query);
  if (flow_query_is_spread(query))
    return answer_spread(FLOW_JUNCTION(parent), query);
  if (type != GST_QUERY_POSITION && type != GST_QUERY_DURATION && type != GST_QUERY_SEEKING &&
      type != GST_QUERY_SEGMENT && type != GST_QUERY_CONVERT)
    return gst_pad_query_default(pad, parent, query);
  FlowJunctionPrivate *state = state_of(parent);
  g_mutex_lock(&state->lock);
  g_autoptr(GstPad) first = state->inputs->len > 0 ? gst_object_ref(state->inputs->pdata[0]) : NULL;
  g_mutex_unlock(&state->lock);
  return first && gst_pad_peer_query(first, query);
}

/* Pads */

/* A `number` below 0 stands for the one after the last. NULL if it is taken. */
static GstPad *add_input(GstElement *element, GstPadTemplate *template, gint64 number) {
  FlowJunctionPrivate *state = state_of(element);
  g_mutex_lock(&state->lock);
  FlowTributary **inputs = (FlowTributary **)state->inputs->pdata;
  guint place = state->inputs->len;
  if (number < 0)
    number = place > 0 ? (gint64)inputs[place - 1]->number + 1 : 0;
  while (place > 0 && inputs[place - 1]->number > number)
    place--;
  if (number > G_MAXUINT || (place > 0 && inputs[place - 1]->number == number)) {
    g_mutex_unlock(&state->lock);
    return NULL;
  }
  const char *pattern = GST_PAD_TEMPLATE_NAME_TEMPLATE(template);
  g_autofree char *name = GST_PAD_TEMPLATE_PRESENCE(template) == GST_PAD_REQUEST
                              ? g_strdup_printf("%.*s%u", (int)strcspn(pattern, "%"), pattern, (guint)number)
                              : g_strdup(pattern);
  GstPad *pad = g_object_new(FLOW_TYPE_TRIBUTARY, "name", name, "direction", GST_PAD_SINK, "template", template, NULL);
  FLOW_TRIBUTARY(pad)->number = (guint)number;
  FLOW_TRIBUTARY(pad)->feed.name = GST_PAD_NAME(pad);
  gst_pad_set_chain_function(pad, chain);
  gst_pad_set_event_function(pad, sink_event);
  gst_pad_set_query_function(pad, sink_query);
  GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  GST_PAD_SET_ACCEPT_INTERSECT(pad);
  g_ptr_array_insert(state->inputs, (gint)place, gst_object_ref(pad));
  state->inputs_have_changed = TRUE;
  announce_change(state);
  g_mutex_unlock(&state->lock);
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
  FlowJunctionPrivate *state = state_of(element);
  FlowTributary *input = FLOW_TRIBUTARY(pad);
  g_mutex_lock(&state->lock);
  gboolean was_flushing = input->is_flushing;
  gboolean is_running = state->is_running;
  input->is_released = state->inputs_have_changed = TRUE;
  g_ptr_array_remove(state->inputs, input);
  announce_change(state);
  g_mutex_unlock(&state->lock);
  if (was_flushing) {
    g_autoptr(GstEvent) event = gst_event_new_flush_stop(FALSE);
    stop_flush(state, input, event);
  }
  gst_element_remove_pad(element, pad);
  if (is_running)
    gst_element_call_async(element, catch_up, NULL, NULL);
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

static void set_running(FlowJunctionPrivate *state, gboolean is_running) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state->lock);
  state->is_running = is_running;
  state->is_flushing_downstream = FALSE;
  gst_clear_event(&state->flush_stop);
  for (guint i = 0; i < state->inputs->len; i++)
    ((FlowTributary *)state->inputs->pdata[i])->is_flushing = FALSE;
  announce_change(state);
}

static gboolean start(GstElement *element, GError **error) {
  FlowJunctionPrivate *state = state_of(element);
  if (!flow_confluence_start(&state->confluence, error))
    return FALSE;
  set_running(state, TRUE);
  /* No error, since an application may link its inputs as they appear. */
  if (element->numsinkpads == 0)
    flow_post_warning(element, FLOW_ERROR_SETTING, "Nothing is linked to this element, so it waits for an input.");
  return TRUE;
}

static void stop(GstElement *element) {
  FlowJunctionPrivate *state = state_of(element);
  set_running(state, FALSE);
  g_mutex_lock(&state->lock);
  while (state->is_busy)
    g_cond_wait(&state->changed, &state->lock);
  g_mutex_unlock(&state->lock);
  flow_confluence_stop(&state->confluence);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {prepare, start, stop};
  flow_outlet_follow_state(&state_of(element)->confluence.outlet, transition);
  /* A pad cannot be deactivated while its thread is held back. */
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    set_running(state_of(element), FALSE);
  return flow_lifecycle_change_state(&lifecycle, flow_junction_parent_class, element, transition);
}

/* The pads are made here because in an instance's init function the subclass's templates are out of reach. */
static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_junction_parent_class)->constructed(object);
  GstElement *element = GST_ELEMENT(object);
  FlowConfluence *confluence = &state_of(object)->confluence;
  flow_confluence_init(confluence, FLOW_JUNCTION(object));
  gst_pad_set_event_function(confluence->outlet.pad, source_event);
  gst_pad_set_query_function(confluence->outlet.pad, source_query);
  for (const GList *link = gst_element_get_pad_template_list(element); link; link = link->next)
    if (GST_PAD_TEMPLATE_DIRECTION(link->data) == GST_PAD_SINK &&
        GST_PAD_TEMPLATE_PRESENCE(link->data) == GST_PAD_ALWAYS)
      add_input(element, link->data, -1);
}

static void finalize(GObject *object) {
  FlowJunctionPrivate *state = state_of(object);
  g_ptr_array_unref(state->confluence.inputs);
  g_ptr_array_unref(state->inputs);
  g_cond_clear(&state->changed);
  g_mutex_clear(&state->lock);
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
  flow_class_add_text(
      klass, "max-bytes",
      "The most memory that may wait on one pad, such as 4e9; if unset, half of the host's or container's", NULL);
}

static void flow_junction_init(FlowJunction *self) {
  FlowJunctionPrivate *state = state_of(self);
  g_mutex_init(&state->lock);
  g_cond_init(&state->changed);
  state->inputs = g_ptr_array_new_with_free_func(gst_object_unref);
}
