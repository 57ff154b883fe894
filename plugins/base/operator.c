#include "plugins/base/operator.h"

#include "common/batch/stats.h"
#include "kernels/cpu/cpu.h"
#include "kernels/operators/devices.h"
#include "kernels/operators/frames/framer.h"
#include "plugins/base/cutter.h"
#include "plugins/base/emitter.h"
#include "plugins/base/inlet.h"
#include "plugins/base/memory-limit.h"
#include "plugins/base/messages.h"
#include "plugins/base/placement.h"
#include "plugins/base/tuning.h"

/* The CPU takes a long batch in pieces of this many rows, between which it can be stopped. */
#define INTERRUPTIBLE_ROWS (G_GINT64_CONSTANT(1) << 24)

typedef struct {
  FlowTuning tuning;
  gboolean follows_input; /* device=auto */
  FlowInlet inlet;
  FlowPlacement placement;
  FlowTransform *transform;
  FlowSchema *input;    /* that the transform was made for */
  gboolean is_outdated; /* the transform cannot take the inlet's schema */
  FlowStream *stream;   /* the transform's; NULL until it has been used */
  FlowFramer framer;    /* for a transform that takes frames */
  gint64 into_frame;    /* rows that have come of a frame that is not whole yet */
  FlowEmitter emitter;
  GstClockTime last_time;
} FlowOperatorPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowOperator, flow_operator, FLOW_TYPE_ELEMENT)

/* Unchecked, since hooks run for every buffer. */
static FlowOperatorPrivate *state_of(FlowElement *element) {
  return flow_operator_get_instance_private((FlowOperator *)element);
}

static gboolean is_stateless(FlowElement *element) {
  return FLOW_OPERATOR_GET_CLASS(element)->is_stateless;
}

/* The transform */

static void drop_transform(FlowOperatorPrivate *state) {
  flow_emitter_forget(&state->emitter);
  g_clear_pointer(&state->transform, flow_transform_free);
  g_clear_pointer(&state->input, flow_schema_unref);
  flow_framer_clear(&state->framer);
  state->into_frame = 0;
  state->stream = NULL;
  state->is_outdated = FALSE;
  state->last_time = GST_CLOCK_TIME_NONE;
}

static FlowTransform *create(FlowElement *element, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return FLOW_OPERATOR_GET_CLASS(element)->create(FLOW_OPERATOR(element), input, parameters, error);
}

static FlowTransform *create_for_inlet(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  const FlowOperatorClass *klass = FLOW_OPERATOR_GET_CLASS(element);
  g_autoptr(FlowTransform) transform = create(element, state->inlet.schema, state->tuning.setup->parameters, error);
  if (transform && klass->follow_input && !klass->follow_input(FLOW_OPERATOR(element), state->inlet.schema, error))
    return NULL;
  return g_steal_pointer(&transform);
}

static gboolean renew_transform(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  drop_transform(state);
  if (!state->inlet.schema)
    return TRUE;
  state->input = flow_schema_ref(state->inlet.schema);
  state->transform = create_for_inlet(element, error);
  return state->transform && flow_element_set_schema(element, state->transform->schema, error);
}

/* A transform that holds rows stays on the device of its first batch, and later batches are brought to it. */
static gboolean choose_stream(FlowElement *element, FlowDevice *input, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (input->is_host && FLOW_OPERATOR_GET_CLASS(element)->get_gpu)
    input = FLOW_OPERATOR_GET_CLASS(element)->get_gpu(FLOW_OPERATOR(element));
  if (state->stream) {
    if (G_LIKELY(state->stream->device == input) || !state->follows_input || !is_stateless(element) ||
        state->into_frame > 0)
      return TRUE;
    if (!renew_transform(element, error))
      return FALSE;
  }
  state->stream = state->follows_input ? flow_placement_get_stream(&state->placement, input, error)
                                       : flow_placement_get_named_stream(&state->placement, error);
  return state->stream != NULL;
}

/* Output */

static gboolean push_all(FlowOperatorPrivate *state, gboolean is_good, GstBuffer *model, GError **error) {
  return flow_emitter_push_all(&state->emitter, state->transform, state->stream, is_good, model, error);
}

/* A model for output that no buffer has caused. */
static GstBuffer *stamp_as_last(const FlowOperatorPrivate *state) {
  GstBuffer *model = gst_buffer_new();
  GST_BUFFER_PTS(model) = state->last_time;
  return model;
}

static gboolean run_step(FlowElement *element, FlowTransformStep step, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  GstBuffer *model = stamp_as_last(state);
  return push_all(state, flow_emitter_run(&state->emitter, step, state->transform, state->stream, error), model, error);
}

static gboolean end_frames(FlowOperatorPrivate *state, GError **error) {
  state->into_frame = 0;
  return !state->input || flow_framer_finish(&state->framer, flow_frame_rows(state->input), error);
}

static gboolean drain_transform(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (!end_frames(state, error))
    return FALSE;
  if (!state->stream && !choose_stream(element, flow_cpu_device(), error))
    return FALSE;
  FlowStream *stream = state->stream;
  g_assert(stream);
  const FlowTransformClass *methods = state->transform->methods;
  if (methods->drain && !run_step(element, methods->drain, error))
    return FALSE;
  /* If nothing downstream reads what was stored, this is the only chance to learn that a kernel failed. */
  return !state->emitter.has_stored || flow_stream_backend(stream)->wait(stream, error);
}

/* New settings and caps */

/* A refused push must not keep the new caps from being set. */
static gboolean start_again(FlowElement *element, GError **error) {
  /* Caps that no batch followed have no result. */
  if (state_of(element)->stream && !drain_transform(element, error) && *error)
    return FALSE;
  return renew_transform(element, error);
}

static gboolean try_transform(FlowElement *element, FlowSchema *input, FlowParameters *parameters, GError **error) {
  g_autoptr(FlowTransform) transform = create(element, input, parameters, error);
  return transform && flow_pad_propose(flow_element_get_source_pad(element), transform->schema, error);
}

/* Even new values need a transform, which alone knows that one is, say, the q of a quantile. */
static gboolean try_settings(FlowElement *element, FlowParameters *parameters, gboolean has_new_expressions,
                             GError **error) {
  FlowSchema *input = state_of(element)->inlet.schema;
  if (has_new_expressions)
    return FLOW_OPERATOR_GET_CLASS(element)->check(FLOW_OPERATOR(element), error) &&
           try_transform(element, input, parameters, error);
  g_autoptr(FlowTransform) transform = create(element, input, parameters, error);
  return transform != NULL;
}

/* Before its first caps, an element with edits does not know yet what its expressions will be. */
static gboolean try_schema(FlowElement *element, FlowSchema *schema, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  g_autoptr(FlowParameters) parameters = flow_parameters_copy(state->tuning.setup->parameters);
  return (!state->inlet.schema && flow_tuning_has_edits(&state->tuning)) ||
         try_transform(element, schema, parameters, error);
}

/* New expressions end the transform as EOS would, and start another. */
static gboolean take_up_edits(FlowElement *element, FlowTake take, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  g_autoptr(FlowSetup) retired = flow_tuning_take_up(&state->tuning, take);
  if (!retired)
    return TRUE;
  gboolean is_drained = !state->stream || drain_transform(element, error);
  if (*error)
    return FALSE;
  g_autoptr(FlowTransform) old = g_steal_pointer(&state->transform);
  if (!renew_transform(element, error))
    return FALSE;
  g_assert(state->transform);
  if (old && old->methods->hand_over && old->methods == state->transform->methods)
    old->methods->hand_over(old, state->transform);
  return is_drained;
}

/* Whether a transform that holds rows can go on with the inlet's new schema, for which `successor` was made. */
static gboolean carry_on(FlowOperatorPrivate *state, FlowTransform *successor) {
  const FlowTransformClass *methods = state->transform->methods;
  if (!methods->carry_on)
    return flow_schema_equal(state->input, state->inlet.schema);
  return methods->carry_on(state->transform, successor);
}

/* If it cannot, it is kept until a row comes. None may: the types of a file that is only a header mean nothing. */
static gboolean set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (!flow_inlet_set_caps(&state->inlet, caps, error) || !end_frames(state, error))
    return FALSE;
  /* The old expressions may not suit the new columns. */
  if (flow_tuning_has_edits(&state->tuning) &&
      !take_up_edits(element, state->input ? FLOW_TAKE_ALL : FLOW_TAKE_FIRST, error))
    return FALSE;
  if (state->input == state->inlet.schema)
    return TRUE; /* that has made a transform for these caps */
  if (!state->stream || is_stateless(element) || state->transform->holds_nothing)
    return start_again(element, error);
  g_autoptr(FlowTransform) successor = create_for_inlet(element, error);
  if (!successor)
    return FALSE;
  state->is_outdated = !carry_on(state, successor);
  if (state->is_outdated)
    return TRUE;
  flow_schema_unref(state->input);
  state->input = flow_schema_ref(state->inlet.schema);
  if (flow_schema_equal(state->transform->schema, successor->schema))
    return TRUE;
  flow_schema_unref(state->transform->schema);
  state->transform->schema = flow_schema_ref(successor->schema);
  return flow_element_set_schema(element, successor->schema, error) || !*error;
}

static gboolean replace_outdated(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  const FlowSchema *input = state->inlet.schema;
  g_autofree char *columns = flow_schema_to_string(input);
  if (input->media)
    flow_post_warning(
        element, FLOW_ERROR_DATA,
        "The media's size or format has changed, so this element gives out its result so far and starts again.");
  else
    flow_post_warning(element, FLOW_ERROR_DATA,
                      "The columns that this element uses have changed, so it gives out its result so far and starts "
                      "again. The input is now %s. For one result, give every input the same `types`.",
                      columns);
  return start_again(element, error);
}

/* Input */

static gboolean check_memory(const FlowOperatorPrivate *state, GError **error) {
  return flow_budget_check(state->emitter.budget, state->stream->device, error);
}

/* Takes the model, which may be all that holds the batch. */
static gboolean process(FlowElement *element, FlowBatch *batch, GstBuffer *model, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  flow_budget_make_current(state->emitter.budget);
  gboolean is_good =
      state->transform->methods->process(state->transform, batch, state->stream, state->emitter.output, error);
  flow_budget_make_current(NULL);
  return push_all(state, is_good, model, error) && check_memory(state, error);
}

static gint64 choose_piece_rows(FlowElement *element, const FlowBatch *batch) {
  FlowDevice *device = state_of(element)->stream->device;
  gint64 most = state_of(element)->transform->most_rows ? state_of(element)->transform->most_rows : G_MAXINT64;
  if (batch->view.rows <= FLOW_LONG_BATCH_ROWS)
    return most;
  if (batch->device != device && !batch->device->is_host)
    return MIN(most, FLOW_PIECE_ROWS);
  return device->is_host && !is_stateless(element) ? MIN(most, INTERRUPTIBLE_ROWS) : most;
}

static gboolean process_frames(FlowElement *element, FlowBatch *batch, gint64 most_rows, GstBuffer *model,
                               GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  flow_framer_add(&state->framer, batch);
  for (;;) {
    g_autoptr(FlowBatch) frames = NULL;
    flow_budget_make_current(state->emitter.budget);
    gboolean is_taken =
        flow_framer_take(&state->framer, flow_frame_rows(batch->schema), most_rows, state->stream, &frames, error);
    flow_budget_make_current(NULL);
    if (!frames)
      return is_taken && check_memory(state, error);
    if (flow_element_is_stopping(element) || !process(element, frames, gst_buffer_ref(model), error))
      return FALSE;
  }
}

static gboolean process_pieces(FlowElement *element, FlowCutter cutter, GstBuffer *model, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  for (;;) {
    g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
    if (!piece)
      return TRUE;
    if (flow_element_is_stopping(element))
      return FALSE;
    g_autoptr(FlowBatch) moved = flow_placement_move(&state->placement, piece, state->stream, error);
    if (!moved || !(state->transform->takes_frames ? process_frames(element, moved, cutter.piece_rows, model, error)
                                                   : process(element, moved, gst_buffer_ref(model), error)))
      return FALSE;
  }
}

/* A transform that keeps the framing gives a row for each row, though perhaps not at once. */
static gboolean may_hold_video(FlowElement *element, const FlowSchema *input) {
  const FlowTransform *transform = state_of(element)->transform;
  return input->media && input->width > 0 && flow_frame_rows(transform->schema) == flow_frame_rows(input) &&
         transform->methods->drain && !transform->holds_nothing;
}

/* Takes the buffer, which holds the batch or one of which it is a part. */
static gboolean process_batch(FlowElement *element, FlowBatch *batch, GstBuffer *input, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  g_autoptr(GstBuffer) buffer = input;
  if (G_UNLIKELY(state->is_outdated) && !replace_outdated(element, error))
    return FALSE;
  if (!choose_stream(element, batch->device, error))
    return FALSE;
  state->last_time = GST_BUFFER_PTS(buffer);
  gint64 frame_rows = flow_frame_rows(batch->schema);
  if (frame_rows > 0)
    state->into_frame = (state->into_frame + batch->view.rows % frame_rows) % frame_rows;
  if (may_hold_video(element, batch->schema))
    flow_stamps_add(&state->emitter.stamps, buffer, batch->view.rows);
  gint64 piece_rows = flow_fit_to_frames(batch, choose_piece_rows(element, batch));
  if (state->transform->takes_frames)
    piece_rows = MAX(piece_rows, frame_rows);
  else if (G_LIKELY(batch->device == state->stream->device && batch->view.rows <= piece_rows))
    return process(element, batch, g_steal_pointer(&buffer), error);
  return process_pieces(element, (FlowCutter){batch, piece_rows, 0}, buffer, error);
}

/* A new transform would not know where frames begin, so the old one first gets the rest of its frame. */
static gboolean process_after_edits(FlowElement *element, FlowBatch *batch, GstBuffer *input, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  g_autoptr(GstBuffer) buffer = input;
  gint64 owed = state->into_frame > 0 ? flow_frame_rows(batch->schema) - state->into_frame : 0;
  if (!take_up_edits(element, owed > 0 ? FLOW_TAKE_VALUES : FLOW_TAKE_ALL, error))
    return FALSE;
  if (owed == 0 || owed >= batch->view.rows || !flow_tuning_has_edits(&state->tuning))
    return process_batch(element, batch, g_steal_pointer(&buffer), error);
  g_autoptr(FlowBatch) first = flow_batch_slice(batch, 0, owed);
  g_autoptr(FlowBatch) rest = flow_batch_slice(batch, owed, batch->view.rows - owed);
  return process_batch(element, first, gst_buffer_ref(buffer), error) && take_up_edits(element, FLOW_TAKE_ALL, error) &&
         process_batch(element, rest, g_steal_pointer(&buffer), error);
}

static gboolean process_buffer(FlowElement *element, GstBuffer *buffer, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  FlowBatch *batch = flow_inlet_get_batch(&state->inlet, buffer, error);
  if (!batch) {
    gst_buffer_unref(buffer);
    return FALSE;
  }
  return flow_tuning_has_edits(&state->tuning) ? process_after_edits(element, batch, buffer, error)
                                               : process_batch(element, batch, buffer, error);
}

static gboolean chain(FlowElement *element, GstBuffer *buffer, GError **error) {
  if (G_LIKELY(!flow_stats_enabled()))
    return process_buffer(element, buffer, error);
  FlowPhase outer = flow_phase_set(flow_buffer_get_phase(buffer));
  gboolean is_processed = process_buffer(element, buffer, error);
  flow_phase_set(outer);
  return is_processed;
}

static gboolean drain(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (!state->transform)
    return TRUE;
  /* After rows, new expressions would only add the result of an empty stream. They wait for the next. */
  if (flow_tuning_has_edits(&state->tuning) &&
      !take_up_edits(element, state->stream ? FLOW_TAKE_VALUES : FLOW_TAKE_ALL, error))
    return FALSE;
  FlowPhase outer = flow_phase_set(FLOW_PHASE_END);
  gboolean is_drained = drain_transform(element, error);
  flow_phase_set(outer);
  drop_transform(state);
  return is_drained;
}

/* A segment seek ends with this in place of EOS, and time may then go back. */
static void observe(FlowElement *element, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT_DONE)
    flow_element_run(element, start_again);
}

/* News from an exchange */

/* Does nothing if the transform was made for other columns. */
static gboolean feed_aside(FlowElement *element, FlowTransformFeed feed, FlowBatch *batch, GPtrArray *output,
                           gboolean *is_fed, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  *is_fed = state->transform && !state->is_outdated && !state->transform->takes_frames &&
            flow_schema_equal(state->input, batch->schema);
  if (!*is_fed)
    return TRUE;
  if (!choose_stream(element, batch->device, error))
    return FALSE;
  g_autoptr(FlowBatch) moved = flow_placement_move(&state->placement, batch, state->stream, error);
  return moved && feed(state->transform, moved, state->stream, output, error);
}

static gboolean holds_rows_back(FlowElement *element) {
  const FlowTransform *transform = state_of(element)->transform;
  return transform && (transform->takes_frames || (transform->methods->drain && !is_stateless(element)));
}

/* Only a map or a filter can say what a row would become with no trace left of it. */
static gboolean hear(FlowElement *element, const FlowSenderNews *news, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (holds_rows_back(element)) {
    flow_element_pass_news(element, &FLOW_NEWS_OF_DISORDER);
    return TRUE;
  }
  g_autoptr(GPtrArray) output = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref);
  if (news->pace && state->transform && is_stateless(element) && flow_has_setting(element, "fuse") &&
      !feed_aside(element, state->transform->methods->process, news->pace, output, &(gboolean){0}, error))
    return FALSE;
  FlowSenderNews passed = *news;
  passed.pace = output->len > 0 ? output->pdata[0] : NULL;
  flow_element_pass_news(element, &passed);
  return TRUE;
}

/* Life cycle */

static gboolean follows_input(FlowElement *element) {
  return g_str_equal(flow_setting_text(element, "device"), "auto");
}

static void prepare(FlowElement *element) {
  if (!follows_input(element))
    flow_placement_prepare(&state_of(element)->placement);
}

static gboolean start(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  state->follows_input = follows_input(element);
  state->emitter.fuses = !flow_has_setting(element, "fuse") || flow_setting_flag(element, "fuse");
  state->emitter.budget = flow_memory_limit_read(element, FLOW_OPERATOR_GET_CLASS(element)->memory_advice, error);
  return state->emitter.budget && flow_devices_check_name(flow_setting_text(element, "device"), error) &&
         flow_tuning_start(&state->tuning, error) &&
         FLOW_OPERATOR_GET_CLASS(element)->check(FLOW_OPERATOR(element), error);
}

static void stop(FlowElement *element) {
  FlowOperatorPrivate *state = state_of(element);
  drop_transform(state);
  flow_inlet_reset(&state->inlet);
  flow_placement_reset(&state->placement);
  flow_tuning_stop(&state->tuning);
  g_clear_pointer(&state->emitter.budget, flow_budget_unref);
}

/* This, unlike `notify`, comes once for a whole call to g_object_set(). */
static void dispatch_properties_changed(GObject *object, guint n_specs, GParamSpec **specs) {
  flow_tuning_end_call(&state_of(FLOW_ELEMENT(object))->tuning, specs[0]);
  G_OBJECT_CLASS(flow_operator_parent_class)->dispatch_properties_changed(object, n_specs, specs);
}

static void finalize(GObject *object) {
  FlowOperatorPrivate *state = state_of(FLOW_ELEMENT(object));
  flow_tuning_clear(&state->tuning);
  g_ptr_array_unref(state->emitter.output);
  G_OBJECT_CLASS(flow_operator_parent_class)->finalize(object);
}

static void flow_operator_class_init(FlowOperatorClass *klass) {
  G_OBJECT_CLASS(klass)->dispatch_properties_changed = dispatch_properties_changed;
  G_OBJECT_CLASS(klass)->finalize = finalize;
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->prepare = prepare;
  element_class->start = start;
  element_class->stop = stop;
  element_class->reset = renew_transform;
  element_class->set_caps = set_caps;
  element_class->try_schema = try_schema;
  element_class->observe = observe;
  element_class->hear = hear;
  element_class->chain = chain;
  element_class->drain = drain;
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_text(klass, "device", "Where to work: cpu, cuda, cuda:N, or auto for wherever the input is", "auto");
  flow_class_add_memory_limit(klass);
}

static void flow_operator_init(FlowOperator *self) {
  FlowOperatorPrivate *state = flow_operator_get_instance_private(self);
  flow_tuning_init(&state->tuning, FLOW_ELEMENT(self), try_settings);
  state->placement.element = GST_ELEMENT(self);
  state->emitter =
      (FlowEmitter){FLOW_ELEMENT(self), .output = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref)};
  state->last_time = GST_CLOCK_TIME_NONE;
}

gboolean flow_operator_run(FlowOperator *self, FlowTransformStep step, GError **error) {
  return !state_of(FLOW_ELEMENT(self))->stream || run_step(FLOW_ELEMENT(self), step, error);
}

gboolean flow_operator_feed(FlowOperator *self, FlowTransformFeed feed, FlowBatch *batch, GError **error) {
  FlowOperatorPrivate *state = state_of(FLOW_ELEMENT(self));
  gboolean is_fed = FALSE;
  gboolean is_good = feed_aside(FLOW_ELEMENT(self), feed, batch, state->emitter.output, &is_fed, error);
  return is_fed && is_good ? push_all(state, TRUE, stamp_as_last(state), error) : is_good;
}
