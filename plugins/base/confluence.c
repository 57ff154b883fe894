#include "plugins/base/confluence.h"

#include "common/batch/keeping.h"
#include "kernels/cpu/cpu.h"
#include "kernels/operators/devices.h"
#include "kernels/operators/joining/concatenate.h"
#include "plugins/base/backlog.h"
#include "plugins/base/cutter.h"
#include "plugins/base/memory-limit.h"
#include "plugins/base/relay.h"
#include "plugins/base/sender-news.h"
#include "plugins/base/spread.h"

static FlowTributary *input_at(const FlowConfluence *self, guint index) {
  return self->inputs->pdata[index];
}

gboolean flow_confluence_keeps_tables(const FlowConfluence *self) {
  const FlowJunctionClass *klass = FLOW_JUNCTION_GET_CLASS(self->junction);
  return klass->keeps_tables && klass->keeps_tables(self->junction);
}

static gboolean is_table(const FlowConfluence *self, const FlowTributary *input) {
  return !flow_confluence_is_leader(self, input) && flow_confluence_keeps_tables(self);
}

/* A table that comes from the leader's own source starts again with it. */
static gboolean is_kept_table(const FlowConfluence *self, const FlowTributary *input) {
  return is_table(self, input) && !flow_ancestry_is_shared(&input->ancestry, &input_at(self, 0)->ancestry);
}

static void drop_combiner(FlowConfluence *self) {
  g_clear_pointer(&self->combiner, flow_combiner_free);
}

/* Output */

static gboolean create_combiner(FlowConfluence *self, GError **error) {
  FlowTributary *const *inputs = (FlowTributary *const *)self->inputs->pdata;
  self->combiner = FLOW_JUNCTION_GET_CLASS(self->junction)->create(self->junction, inputs, self->inputs->len, error);
  g_autoptr(GstCaps) caps = self->combiner ? flow_caps_from_schema(self->combiner->schema) : NULL;
  if (!caps || !flow_outlet_set_caps(&self->outlet, caps, error))
    return FALSE;
  /* It came before the caps, or was lost downstream in a flush of another input. */
  if (!self->outlet.has_segment && inputs[0]->segment)
    flow_outlet_push_event(&self->outlet, gst_event_ref(inputs[0]->segment));
  return TRUE;
}

static void push_end(FlowConfluence *self) {
  self->has_lost_end = FALSE;
  self->outlet.flow = gst_pad_is_linked(self->outlet.pad) ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;
  if (self->outlet.flow == GST_FLOW_OK)
    flow_outlet_push_event(&self->outlet, gst_event_new_eos());
}

static void finish(FlowConfluence *self) {
  drop_combiner(self);
  gst_clear_buffer(&self->model);
  for (guint i = 0; i < self->inputs->len; i++) {
    FlowTributary *input = input_at(self, i);
    if (!is_kept_table(self, input)) {
      input->is_unused |= !input->feed.has_ended;
      flow_feed_clear(&input->feed);
      gst_clear_event(&input->segment);
    }
  }
  self->is_finished = TRUE;
  push_end(self);
}

static void forget_output(FlowConfluence *self) {
  flow_outlet_forget_stream(&self->outlet);
  flow_forget_shared_error(self->junction);
}

/* Input */

static gboolean take_caps(FlowConfluence *self, FlowTributary *input, GstEvent *event, GError **error) {
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  if (!flow_inlet_set_caps(&input->inlet, caps, error))
    return FALSE;
  FlowFeed *feed = &input->feed;
  if (feed->schema && flow_schema_equal(feed->schema, input->inlet.schema))
    return TRUE;
  if (feed->rows > 0) {
    g_autofree char *before = flow_schema_to_string(feed->schema);
    g_autofree char *after = flow_schema_to_string(input->inlet.schema);
    return flow_fail(error, FLOW_ERROR_DATA,
                     "The columns on the pad '%s' changed from %s to %s while its earlier rows were still needed. "
                     "Give every part of that input the same `types`.",
                     feed->name, before, after);
  }
  drop_combiner(self);
  g_clear_pointer(&feed->schema, flow_schema_unref);
  feed->schema = flow_schema_ref(input->inlet.schema);
  return TRUE;
}

static gboolean take_event(FlowConfluence *self, FlowTributary *input, GError **error) {
  g_autoptr(GstEvent) event = GST_EVENT(flow_tributary_pop(input));
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_CAPS)
    return take_caps(self, input, event, error);
  if (type == GST_EVENT_EOS) {
    input->feed.has_ended = !input->is_unused;
    input->is_unused = FALSE;
    if (!input->feed.schema)
      input->feed.schema = flow_schema_new();
    return TRUE;
  }
  if (type == GST_EVENT_SEGMENT)
    gst_event_replace(&input->segment, event);
  if (flow_confluence_is_leader(self, input) && !input->is_unused && !flow_event_is_pace(event) &&
      (self->combiner || !flow_event_must_follow_caps(event)))
    flow_outlet_push_event(&self->outlet, g_steal_pointer(&event));
  return TRUE;
}

static gboolean choose_stream(FlowConfluence *self, FlowDevice *input, GError **error) {
  self->stream = g_str_equal(flow_setting_text(self->junction, "device"), "auto")
                     ? flow_placement_get_stream(&self->placement, input, error)
                     : flow_placement_get_named_stream(&self->placement, error);
  return self->stream != NULL;
}

static gboolean fail_for_memory(const FlowConfluence *self, const FlowTributary *input, const FlowDevice *device,
                                GError **error) {
  g_autofree char *limit = g_format_size(flow_budget_limit(self->budget, device));
  return flow_fail(error, FLOW_ERROR_MEMORY, "The rows on the pad '%s' take more than %s. %s max-bytes.",
                   input->feed.name, limit,
                   is_table(self, input) ? "Make the shorter input the table, or raise" : "Raise");
}

/* Rows count towards the limit if they are a table's, or pile up on others. */
static gboolean add_to_feed(FlowConfluence *self, FlowTributary *input, FlowBatch *piece, GError **error) {
  const FlowDevice *device = self->stream->device;
  gboolean is_stored = is_table(self, input);
  if (is_stored && !flow_batch_is_filtered(piece) &&
      !flow_budget_allow(self->budget, device, flow_batch_stored_bytes(piece), NULL))
    return fail_for_memory(self, input, device, error);
  g_autoptr(FlowBatch) moved = flow_placement_move(&self->placement, piece, self->stream, error);
  g_autoptr(FlowBatch) rows =
      moved && is_stored ? flow_batch_detach(moved, self->stream, error) : g_steal_pointer(&moved);
  if (!rows)
    return FALSE;
  if (!is_stored && input->feed.rows == 0) {
    flow_feed_append(&input->feed, g_steal_pointer(&rows));
    return TRUE;
  }
  flow_budget_make_current(self->budget);
  flow_feed_append(&input->feed, is_stored ? flow_batch_keep_to_store(rows) : flow_batch_keep(rows));
  flow_budget_make_current(NULL);
  if (!flow_budget_check(self->budget, NULL, NULL))
    return fail_for_memory(self, input, NULL, error);
  return flow_budget_check(self->budget, device, NULL) || fail_for_memory(self, input, device, error);
}

static gboolean take_buffer(FlowConfluence *self, FlowTributary *input, GstBuffer *buffer, GError **error) {
  FlowBatch *batch = flow_inlet_get_batch(&input->inlet, buffer, error);
  if (!batch || (!self->stream && !choose_stream(self, batch->device, error)))
    return FALSE;
  flow_phase_set(flow_buffer_get_phase(buffer));
  /* Leaving a GPU stores the rows. */
  gboolean is_too_long =
      batch->view.rows > FLOW_LONG_BATCH_ROWS && batch->device != self->stream->device && !batch->device->is_host;
  FlowCutter cutter = {batch, is_too_long ? FLOW_PIECE_ROWS : G_MAXINT64, input->rows_taken};
  g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
  if (piece && !add_to_feed(self, input, piece, error))
    return FALSE;
  if (flow_confluence_is_leader(self, input))
    gst_buffer_replace(&self->model, buffer);
  input->rows_taken = cutter.done;
  if (cutter.done == batch->view.rows)
    gst_mini_object_unref(flow_tributary_pop(input));
  return TRUE;
}

/* Uses the first item of the input's backlog, or notes that there is none. */
static gboolean take(FlowConfluence *self, FlowTributary *input, GError **error) {
  GstMiniObject *item = flow_tributary_peek(input);
  if (!item)
    self->wanted = input;
  else if (GST_IS_EVENT(item))
    return take_event(self, input, error);
  else if (input->is_unused)
    gst_mini_object_unref(flow_tributary_pop(input));
  else
    return take_buffer(self, input, GST_BUFFER(item), error);
  return TRUE;
}

/* Whatever follows EOS on a pad is another stream. */
static gboolean replace_a_table(FlowConfluence *self) {
  for (guint i = 1; i < self->inputs->len; i++) {
    FlowTributary *input = input_at(self, i);
    if (input->feed.has_ended && flow_tributary_peek(input) && is_kept_table(self, input)) {
      drop_combiner(self);
      flow_feed_clear(&input->feed);
      return TRUE;
    }
  }
  return FALSE;
}

/* Work */

static gboolean await_next_stream(FlowConfluence *self, GError **error) {
  if (self->has_lost_end)
    push_end(self);
  for (guint i = 0; i < self->inputs->len; i++)
    if (input_at(self, i)->is_unused && flow_tributary_peek(input_at(self, i)))
      return take(self, input_at(self, i), error);
  if (flow_tributary_peek(input_at(self, 0))) {
    self->is_finished = FALSE;
    forget_output(self);
  } else {
    self->wanted = input_at(self, 0);
  }
  return TRUE;
}

static gboolean run_combiner(FlowConfluence *self, GError **error) {
  FlowStep step = {0};
  if (!self->combiner->methods->step(self->combiner, self->stream, &step, error))
    return FALSE;
  if (step.output) {
    flow_phase_set(self->model ? flow_buffer_get_phase(self->model) : FLOW_PHASE_STREAM);
    flow_outlet_push_batch(&self->outlet, step.output, self->model ? gst_buffer_ref(self->model) : NULL);
  }
  if (step.is_finished || self->outlet.flow == GST_FLOW_EOS)
    finish(self);
  if (!step.wanted || replace_a_table(self))
    return TRUE;
  /* The model keeps its rows alive, which may be a frame from a small pool. */
  if (input_at(self, 0)->feed.rows == 0)
    gst_clear_buffer(&self->model);
  guint index = 0;
  while (&input_at(self, index)->feed != step.wanted)
    index++;
  return take(self, input_at(self, index), error);
}

/* After EOS no caps may go out before a stream-start, and none should that are about to be replaced. Rows
 * that wait keep their caps. */
static gboolean begins_stream(FlowTributary *input) {
  GstMiniObject *item = flow_tributary_peek(input);
  GstEventType type = GST_IS_EVENT(item) ? GST_EVENT_TYPE(item) : GST_EVENT_UNKNOWN;
  return !input->feed.has_ended && input->feed.rows == 0 && (type == GST_EVENT_STREAM_START || type == GST_EVENT_CAPS);
}

/* An input whose rows have all gone to rank 0, or NULL. */
static FlowTributary *find_absent(const FlowConfluence *self) {
  for (guint i = 0; i < self->inputs->len; i++)
    if (input_at(self, i)->feed.has_ended && flow_spread_is_elsewhere(flow_pad_get_spread(GST_PAD(input_at(self, i)))))
      return input_at(self, i);
  return NULL;
}

/* The work is then rank 0's alone, which is right only if that has the other inputs' rows too. */
static gboolean leave_to_root(FlowConfluence *self, const FlowTributary *absent, GError **error) {
  for (guint i = 0; i < self->inputs->len; i++) {
    FlowSpread spread = flow_pad_get_spread(GST_PAD(input_at(self, i)));
    if (flow_spread_is_split(spread) || (i == 0 && !spread))
      return flow_fail(error, FLOW_ERROR_SETTING,
                       "The rows of the pad '%s' are all on rank 0, but each rank has rows on '%s'. Exchange both "
                       "with to=root or to=key, or the shorter with to=all.",
                       absent->feed.name, input_at(self, i)->feed.name);
  }
  finish(self);
  return TRUE;
}

static gboolean work(FlowConfluence *self, GError **error) {
  if (self->is_finished)
    return await_next_stream(self, error);
  if (!self->combiner) {
    for (guint i = 0; i < self->inputs->len; i++)
      if (!input_at(self, i)->feed.schema || begins_stream(input_at(self, i)))
        return take(self, input_at(self, i), error);
    const FlowTributary *absent = find_absent(self);
    return absent ? leave_to_root(self, absent, error) : create_combiner(self, error);
  }
  if (self->stream)
    return run_combiner(self, error);
  /* The leader's first buffer says where to work. */
  return input_at(self, 0)->feed.has_ended ? choose_stream(self, flow_cpu_device(), error)
                                           : take(self, input_at(self, 0), error);
}

/* Sinks would rather have caps first, and an input that has none yet is about to send them, or a gap. */
static void preroll(FlowConfluence *self) {
  for (guint i = 0; i < self->inputs->len; i++) {
    FlowTributary *input = input_at(self, i);
    if (GST_CLOCK_TIME_IS_VALID(input->unanswered) && (self->combiner || input->has_sent_gap) && !self->is_finished)
      flow_outlet_preroll(&self->outlet, input->unanswered);
    if (self->outlet.has_output || self->is_finished)
      input->unanswered = GST_CLOCK_TIME_NONE;
  }
}

void flow_confluence_advance(FlowConfluence *self) {
  self->wanted = NULL;
  if (self->inputs->len == 0 || flow_confluence_is_halted(self))
    return;
  FlowPhase outer = flow_phase_get();
  g_autoptr(GError) error = NULL;
  gboolean is_good = flow_check_chain_length(&error);
  while (is_good && !self->wanted && self->outlet.flow == GST_FLOW_OK && !g_atomic_int_get(&self->is_interrupted))
    is_good = work(self, &error);
  flow_phase_set(outer);
  if (is_good && self->wanted)
    flow_backlog_check(self, &error);
  /* Were a refused push left to upstream, each input's source would report it. */
  flow_outlet_report(&self->outlet, error);
  if (self->wanted && !flow_confluence_is_halted(self))
    preroll(self);
}

void flow_confluence_flush(FlowConfluence *self, FlowTributary *input) {
  drop_combiner(self);
  forget_output(self);
  flow_tributary_flush(input);
  self->wanted = NULL;
  if (flow_confluence_is_leader(self, input)) {
    gst_clear_buffer(&self->model);
    self->is_finished = FALSE;
  }
  self->has_lost_end = self->is_finished;
}

gboolean flow_confluence_try_schema(FlowConfluence *self, FlowTributary *input, FlowSchema *schema, FlowSchema **output,
                                    GError **error) {
  const FlowJunctionClass *klass = FLOW_JUNCTION_GET_CLASS(self->junction);
  FlowSchema *present = input->feed.schema;
  if (klass->keeps_tables && !flow_confluence_is_leader(self, input) && gst_pad_has_current_caps(GST_PAD(input)))
    return flow_fail(error, FLOW_ERROR_DATA, "The columns on the pad '%s' cannot change while its rows are needed.",
                     input->feed.name);
  for (guint i = 0; i < self->inputs->len; i++)
    if (input_at(self, i) != input && !input_at(self, i)->feed.schema)
      return TRUE;
  input->feed.schema = schema;
  g_autoptr(FlowCombiner) combiner =
      klass->create(self->junction, (FlowTributary *const *)self->inputs->pdata, self->inputs->len, error);
  input->feed.schema = present;
  *output = combiner ? flow_schema_ref(combiner->schema) : NULL;
  return combiner != NULL;
}

GstFlowReturn flow_confluence_get_flow(const FlowConfluence *self, const FlowTributary *input) {
  if (flow_confluence_is_halted(self))
    return FLOW_RETURN_FAILED;
  /* A tee that is told EOS by one branch cuts the others short. */
  return input->is_unused && !input->ancestry.is_forked ? GST_FLOW_EOS : GST_FLOW_OK;
}

/* Life cycle */

void flow_confluence_set_inputs(FlowConfluence *self, GPtrArray *inputs) {
  drop_combiner(self);
  self->wanted = NULL;
  g_ptr_array_unref(self->inputs);
  self->inputs = inputs;
  flow_backlog_trace(self);
}

void flow_confluence_init(FlowConfluence *self, FlowJunction *junction) {
  *self = (FlowConfluence){junction, .placement.element = GST_ELEMENT(junction), .inputs = g_ptr_array_new()};
  flow_outlet_init(&self->outlet, GST_ELEMENT(junction));
}

gboolean flow_confluence_start(FlowConfluence *self, GError **error) {
  flow_outlet_start(&self->outlet);
  forget_output(self);
  self->is_finished = FALSE;
  self->budget = flow_memory_limit_read(self->junction, NULL, error);
  return self->budget && flow_devices_check_name(flow_setting_text(self->junction, "device"), error) &&
         FLOW_JUNCTION_GET_CLASS(self->junction)->check(self->junction, error);
}

void flow_confluence_stop(FlowConfluence *self) {
  drop_combiner(self);
  gst_clear_buffer(&self->model);
  for (guint i = 0; i < self->inputs->len; i++)
    flow_tributary_reset(input_at(self, i));
  self->wanted = NULL;
  self->stream = NULL;
  flow_placement_reset(&self->placement);
  flow_outlet_stop(&self->outlet);
  g_clear_pointer(&self->budget, flow_budget_unref);
}
