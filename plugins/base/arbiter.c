#include "plugins/base/arbiter.h"

#include "plugins/base/backlog.h"
#include "plugins/base/messages.h"
#include "plugins/base/profiler.h"
#include "plugins/base/proposal.h"

/* Turns */

/* The caller of this and the next three holds the lock. */
static GPtrArray *copy_inputs(const FlowArbiter *self) {
  GPtrArray *copy = g_ptr_array_new_with_free_func(gst_object_unref);
  for (guint i = 0; i < self->inputs->len; i++)
    g_ptr_array_add(copy, gst_object_ref(self->inputs->pdata[i]));
  return copy;
}

/* Lets every thread that waits look again. The next turn holds back those that are still ahead. */
static void announce_change(FlowArbiter *self) {
  for (guint i = 0; i < self->inputs->len; i++)
    ((FlowTributary *)self->inputs->pdata[i])->is_held_back = FALSE;
  g_atomic_int_set(&self->confluence.is_interrupted,
                   !self->is_running || self->n_seeks > 0 || self->is_flushing_downstream);
  g_cond_broadcast(&self->changed);
}

static gboolean is_any_flushing(const FlowArbiter *self) {
  for (guint i = 0; i < self->inputs->len; i++)
    if (((FlowTributary *)self->inputs->pdata[i])->is_flushing)
      return TRUE;
  return FALSE;
}

static gboolean is_refused(const FlowArbiter *self, const FlowTributary *input) {
  return !self->is_running || (input && (input->is_flushing || input->is_released));
}

/* FALSE if the element stops first, or `input`, which may be NULL, is flushed or released. */
static gboolean begin_turn(FlowArbiter *self, const FlowTributary *input, gboolean brings_rows) {
  g_mutex_lock(&self->lock);
  while (!is_refused(self, input) && (self->is_busy || (brings_rows && input->is_held_back)))
    g_cond_wait(&self->changed, &self->lock);
  gboolean has_turn = !is_refused(self, input);
  GPtrArray *inputs = NULL;
  if (has_turn) {
    self->is_busy = TRUE;
    inputs = self->inputs_have_changed ? copy_inputs(self) : NULL;
    self->inputs_have_changed = FALSE;
  }
  g_mutex_unlock(&self->lock);
  if (inputs)
    flow_confluence_set_inputs(&self->confluence, inputs);
  return has_turn;
}

/* Returns whether a flush is under way. */
static gboolean end_turn(FlowArbiter *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  for (guint i = 0; i < self->inputs->len; i++) {
    FlowTributary *input = self->inputs->pdata[i];
    input->is_held_back = !self->inputs_have_changed && flow_backlog_holds_back(&self->confluence, input);
  }
  self->is_busy = FALSE;
  g_cond_broadcast(&self->changed);
  return self->is_flushing_downstream;
}

static void catch_up(G_GNUC_UNUSED GstElement *element, gpointer data) {
  FLOW_PROFILE(element);
  FlowArbiter *self = data;
  if (begin_turn(self, NULL, FALSE)) {
    flow_confluence_advance(&self->confluence);
    end_turn(self);
  }
}

/* For when work has become possible and no input's thread may come to do it. An application's own thread must not,
 * since a push may block until the pipeline plays. */
static void catch_up_soon(FlowArbiter *self) {
  gst_element_call_async(GST_ELEMENT(self->confluence.junction), catch_up, self, NULL);
}

/* Downstream */

GstFlowReturn flow_arbiter_receive(FlowArbiter *self, FlowTributary *input, GstMiniObject *item) {
  FLOW_PROFILE(self->confluence.junction);
  if (!begin_turn(self, input, GST_IS_BUFFER(item))) {
    gst_mini_object_unref(item);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return input->is_released ? GST_FLOW_OK : GST_FLOW_FLUSHING;
  }
  flow_backlog_receive(&self->confluence, input, item);
  flow_confluence_advance(&self->confluence);
  GstFlowReturn flow = flow_confluence_get_flow(&self->confluence, input);
  /* A source that is told FLUSHING for another input's flush would never start again. */
  return end_turn(self) ? GST_FLOW_OK : flow;
}

/* The first flush of any input goes downstream, where that input's thread may be blocked. */
void flow_arbiter_start_flush(FlowArbiter *self, FlowTributary *input, GstEvent *event) {
  g_mutex_lock(&self->lock);
  gboolean is_first = !self->is_flushing_downstream;
  self->is_flushing_downstream = input->is_flushing = TRUE;
  input->flush_seqnum = gst_event_get_seqnum(event);
  announce_change(self);
  g_mutex_unlock(&self->lock);
  if (is_first)
    gst_pad_push_event(self->confluence.outlet.pad, gst_event_ref(event));
}

/* Ends the flush downstream, if no input is being flushed or is about to be. */
static void pass_on_flush_stop(FlowArbiter *self) {
  g_mutex_lock(&self->lock);
  GstEvent *event = self->n_seeks == 0 && !is_any_flushing(self) ? g_steal_pointer(&self->flush_stop) : NULL;
  g_mutex_unlock(&self->lock);
  if (event)
    gst_pad_push_event(self->confluence.outlet.pad, event);
  g_mutex_lock(&self->lock);
  if (event && !is_any_flushing(self))
    self->is_flushing_downstream = FALSE;
  announce_change(self);
  g_mutex_unlock(&self->lock);
}

void flow_arbiter_stop_flush(FlowArbiter *self, FlowTributary *input, GstEvent *event) {
  if (!begin_turn(self, NULL, FALSE))
    return;
  g_mutex_lock(&self->lock);
  input->is_flushing = FALSE;
  gst_event_replace(&self->flush_stop, event);
  g_mutex_unlock(&self->lock);
  flow_confluence_flush(&self->confluence, input);
  pass_on_flush_stop(self);
  end_turn(self);
}

gboolean flow_arbiter_try_schema(FlowArbiter *self, FlowTributary *input, FlowSchema *schema, GError **error) {
  if (!begin_turn(self, input, FALSE))
    return TRUE;
  g_autoptr(FlowSchema) output = NULL;
  gboolean is_good = flow_confluence_try_schema(&self->confluence, input, schema, &output, error);
  end_turn(self);
  return is_good && (!output || flow_pad_propose(self->confluence.outlet.pad, output, error));
}

/* Upstream */

static void report_partial_seek(FlowArbiter *self, const FlowTributary *refuser) {
  if (!begin_turn(self, NULL, FALSE))
    return;
  g_autoptr(GError) error = NULL;
  flow_fail(&error, FLOW_ERROR_DATA,
            "The input on the pad '%s' cannot seek, so its rows no longer go with the others'.", refuser->feed.name);
  flow_outlet_report(&self->confluence.outlet, error);
  end_turn(self);
}

/* Nothing is combined until every input has sought, or new rows of one would meet old rows of another. Without a flush
 * they would all the same, so only a single input may seek in that way. */
gboolean flow_arbiter_seek(FlowArbiter *self, GstEvent *event) {
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;
  gst_event_parse_seek(event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
  gboolean flushes = (flags & GST_SEEK_FLAG_FLUSH) != 0;
  g_mutex_lock(&self->lock);
  g_autoptr(GPtrArray) inputs = copy_inputs(self);
  self->n_seeks += flushes;
  announce_change(self);
  g_mutex_unlock(&self->lock);

  guint count = flow_confluence_keeps_tables(&self->confluence) ? 1 : inputs->len;
  if (!flushes)
    return count == 1 && gst_pad_push_event(inputs->pdata[0], gst_event_ref(event));
  guint done = 0;
  for (; done < count; done++) {
    FlowTributary *input = inputs->pdata[done];
    g_mutex_lock(&self->lock);
    gboolean has_sought = input->flush_seqnum == gst_event_get_seqnum(event); /* by way of another branch of a tee */
    g_mutex_unlock(&self->lock);
    if (!has_sought && !gst_pad_push_event(GST_PAD(input), gst_event_ref(event)))
      break;
  }
  if (done > 0 && done < count)
    report_partial_seek(self, inputs->pdata[done]);

  g_mutex_lock(&self->lock);
  self->n_seeks--;
  g_mutex_unlock(&self->lock);
  pass_on_flush_stop(self);
  catch_up_soon(self);
  return done > 0 && done == count;
}

/* Inputs */

GPtrArray *flow_arbiter_get_inputs(FlowArbiter *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  return copy_inputs(self);
}

FlowTributary *flow_arbiter_add_input(FlowArbiter *self, GstPadTemplate *template, gint64 number) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  FlowTributary **inputs = (FlowTributary **)self->inputs->pdata;
  guint place = self->inputs->len;
  if (number < 0)
    number = place > 0 ? (gint64)inputs[place - 1]->number + 1 : 0;
  while (place > 0 && inputs[place - 1]->number > number)
    place--;
  if (number > G_MAXUINT || (place > 0 && inputs[place - 1]->number == number))
    return NULL;
  FlowTributary *input = flow_tributary_new(template, (guint)number);
  g_ptr_array_insert(self->inputs, (gint)place, gst_object_ref(input));
  self->inputs_have_changed = TRUE;
  announce_change(self);
  return input;
}

void flow_arbiter_remove_input(FlowArbiter *self, FlowTributary *input) {
  g_mutex_lock(&self->lock);
  gboolean was_flushing = input->is_flushing;
  gboolean is_running = self->is_running;
  input->is_released = self->inputs_have_changed = TRUE;
  g_ptr_array_remove(self->inputs, input);
  announce_change(self);
  g_mutex_unlock(&self->lock);
  if (was_flushing) {
    g_autoptr(GstEvent) event = gst_event_new_flush_stop(FALSE);
    flow_arbiter_stop_flush(self, input, event);
  }
  gst_element_remove_pad(GST_ELEMENT(self->confluence.junction), GST_PAD(input));
  if (is_running)
    catch_up_soon(self);
}

/* Life cycle */

void flow_arbiter_set_running(FlowArbiter *self, gboolean is_running) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  self->is_running = is_running;
  self->is_flushing_downstream = FALSE;
  gst_clear_event(&self->flush_stop);
  for (guint i = 0; i < self->inputs->len; i++)
    ((FlowTributary *)self->inputs->pdata[i])->is_flushing = FALSE;
  announce_change(self);
}

void flow_arbiter_stop(FlowArbiter *self) {
  flow_arbiter_set_running(self, FALSE);
  g_mutex_lock(&self->lock);
  while (self->is_busy)
    g_cond_wait(&self->changed, &self->lock);
  g_mutex_unlock(&self->lock);
  flow_confluence_stop(&self->confluence);
}

void flow_arbiter_init(FlowArbiter *self, FlowJunction *junction) {
  g_mutex_init(&self->lock);
  g_cond_init(&self->changed);
  self->inputs = g_ptr_array_new_with_free_func(gst_object_unref);
  flow_confluence_init(&self->confluence, junction);
}

void flow_arbiter_clear(FlowArbiter *self) {
  g_ptr_array_unref(self->confluence.inputs);
  g_ptr_array_unref(self->inputs);
  g_cond_clear(&self->changed);
  g_mutex_clear(&self->lock);
}
