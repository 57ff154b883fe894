#include "plugins/base/operator.h"

#include "common/batch/stats.h"
#include "kernels/cpu/cpu.h"
#include "kernels/operators/devices.h"
#include "plugins/base/conveyor.h"
#include "plugins/base/inlet.h"
#include "plugins/base/memory-limit.h"
#include "plugins/base/messages.h"
#include "plugins/base/tuning.h"

typedef struct {
  FlowTuning tuning;
  gboolean follows_input; /* device=auto */
  FlowInlet inlet;
  FlowConveyor conveyor;
  gboolean is_outdated; /* the conveyor's transform cannot take the inlet's schema */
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
  flow_conveyor_forget(&state->conveyor);
  state->is_outdated = FALSE;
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
  state->conveyor.input = flow_schema_ref(state->inlet.schema);
  state->conveyor.transform = create_for_inlet(element, error);
  return state->conveyor.transform && flow_element_set_schema(element, state->conveyor.transform->schema, error);
}

/* A transform that holds rows stays on the device of its first batch, and later batches are brought to it. */
static gboolean choose_stream(FlowElement *element, FlowDevice *input, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (input->is_host && FLOW_OPERATOR_GET_CLASS(element)->get_gpu)
    input = FLOW_OPERATOR_GET_CLASS(element)->get_gpu(FLOW_OPERATOR(element));
  if (state->conveyor.stream) {
    if (G_LIKELY(state->conveyor.stream->device == input) || !state->follows_input || !is_stateless(element) ||
        state->conveyor.into_frame > 0)
      return TRUE;
    if (!renew_transform(element, error))
      return FALSE;
  }
  state->conveyor.stream = state->follows_input ? flow_placement_get_stream(&state->conveyor.placement, input, error)
                                                : flow_placement_get_named_stream(&state->conveyor.placement, error);
  return state->conveyor.stream != NULL;
}

static gboolean drain_transform(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (!flow_conveyor_end_frames(&state->conveyor, error))
    return FALSE;
  if (!state->conveyor.stream && !choose_stream(element, flow_cpu_device(), error))
    return FALSE;
  return flow_conveyor_drain(&state->conveyor, error);
}

/* New settings and caps */

/* A refused push must not keep the new caps from being set. */
static gboolean start_again(FlowElement *element, GError **error) {
  /* Caps that no batch followed have no result. */
  if (state_of(element)->conveyor.stream && !drain_transform(element, error) && *error)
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
  gboolean is_drained = !state->conveyor.stream || drain_transform(element, error);
  if (*error)
    return FALSE;
  g_autoptr(FlowTransform) old = g_steal_pointer(&state->conveyor.transform);
  if (!renew_transform(element, error))
    return FALSE;
  g_assert(state->conveyor.transform);
  if (old && old->methods->hand_over && old->methods == state->conveyor.transform->methods)
    old->methods->hand_over(old, state->conveyor.transform);
  return is_drained;
}

/* Whether a transform that holds rows can go on with the inlet's new schema, for which `successor` was made. */
static gboolean carry_on(FlowOperatorPrivate *state, FlowTransform *successor) {
  const FlowTransformClass *methods = state->conveyor.transform->methods;
  if (!methods->carry_on)
    return flow_schema_equal(state->conveyor.input, state->inlet.schema);
  return methods->carry_on(state->conveyor.transform, successor);
}

/* If it cannot, it is kept until a row comes. None may: the types of a file that is only a header mean nothing. */
static gboolean set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  if (!flow_inlet_set_caps(&state->inlet, caps, error) || !flow_conveyor_end_frames(&state->conveyor, error))
    return FALSE;
  /* The old expressions may not suit the new columns. */
  if (flow_tuning_has_edits(&state->tuning) &&
      !take_up_edits(element, state->conveyor.input ? FLOW_TAKE_ALL : FLOW_TAKE_FIRST, error))
    return FALSE;
  if (state->conveyor.input == state->inlet.schema)
    return TRUE; /* that has made a transform for these caps */
  if (!state->conveyor.stream || is_stateless(element) || state->conveyor.transform->holds_nothing)
    return start_again(element, error);
  g_autoptr(FlowTransform) successor = create_for_inlet(element, error);
  if (!successor)
    return FALSE;
  state->is_outdated = !carry_on(state, successor);
  if (state->is_outdated)
    return TRUE;
  flow_schema_unref(state->conveyor.input);
  state->conveyor.input = flow_schema_ref(state->inlet.schema);
  if (flow_schema_equal(state->conveyor.transform->schema, successor->schema))
    return TRUE;
  flow_schema_unref(state->conveyor.transform->schema);
  state->conveyor.transform->schema = flow_schema_ref(successor->schema);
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

/* Takes the buffer, which holds the batch or one of which it is a part. */
static gboolean process_batch(FlowElement *element, FlowBatch *batch, GstBuffer *input, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  g_autoptr(GstBuffer) buffer = input;
  if (G_UNLIKELY(state->is_outdated) && !replace_outdated(element, error))
    return FALSE;
  if (!choose_stream(element, batch->device, error))
    return FALSE;
  return flow_conveyor_process(&state->conveyor, batch, g_steal_pointer(&buffer), error);
}

/* A new transform would not know where frames begin, so the old one first gets the rest of its frame. */
static gboolean process_after_edits(FlowElement *element, FlowBatch *batch, GstBuffer *input, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  g_autoptr(GstBuffer) buffer = input;
  gint64 owed = state->conveyor.into_frame > 0 ? flow_frame_rows(batch->schema) - state->conveyor.into_frame : 0;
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
  if (!state->conveyor.transform)
    return TRUE;
  /* After rows, new expressions would only add the result of an empty stream. They wait for the next. */
  if (flow_tuning_has_edits(&state->tuning) &&
      !take_up_edits(element, state->conveyor.stream ? FLOW_TAKE_VALUES : FLOW_TAKE_ALL, error))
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
  *is_fed = state->conveyor.transform && !state->is_outdated && !state->conveyor.transform->takes_frames &&
            flow_schema_equal(state->conveyor.input, batch->schema);
  if (!*is_fed)
    return TRUE;
  if (!choose_stream(element, batch->device, error))
    return FALSE;
  g_autoptr(FlowBatch) moved = flow_placement_move(&state->conveyor.placement, batch, state->conveyor.stream, error);
  return moved && feed(state->conveyor.transform, moved, state->conveyor.stream, output, error);
}

static gboolean holds_rows_back(FlowElement *element) {
  const FlowTransform *transform = state_of(element)->conveyor.transform;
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
  if (news->pace && state->conveyor.transform && is_stateless(element) && flow_has_setting(element, "fuse") &&
      !feed_aside(element, state->conveyor.transform->methods->process, news->pace, output, &(gboolean){0}, error))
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
    flow_placement_prepare(&state_of(element)->conveyor.placement);
}

static gboolean start(FlowElement *element, GError **error) {
  FlowOperatorPrivate *state = state_of(element);
  state->follows_input = follows_input(element);
  state->conveyor.is_stateless = is_stateless(element);
  state->conveyor.emitter.fuses = !flow_has_setting(element, "fuse") || flow_setting_flag(element, "fuse");
  state->conveyor.emitter.budget =
      flow_memory_limit_read(element, FLOW_OPERATOR_GET_CLASS(element)->memory_advice, error);
  return state->conveyor.emitter.budget && flow_devices_check_name(flow_setting_text(element, "device"), error) &&
         flow_tuning_start(&state->tuning, error) &&
         FLOW_OPERATOR_GET_CLASS(element)->check(FLOW_OPERATOR(element), error);
}

static void stop(FlowElement *element) {
  FlowOperatorPrivate *state = state_of(element);
  drop_transform(state);
  flow_inlet_reset(&state->inlet);
  flow_placement_reset(&state->conveyor.placement);
  flow_tuning_stop(&state->tuning);
  g_clear_pointer(&state->conveyor.emitter.budget, flow_budget_unref);
}

/* This, unlike `notify`, comes once for a whole call to g_object_set(). */
static void dispatch_properties_changed(GObject *object, guint n_specs, GParamSpec **specs) {
  flow_tuning_end_call(&state_of(FLOW_ELEMENT(object))->tuning, specs[0]);
  G_OBJECT_CLASS(flow_operator_parent_class)->dispatch_properties_changed(object, n_specs, specs);
}

static void finalize(GObject *object) {
  FlowOperatorPrivate *state = state_of(FLOW_ELEMENT(object));
  flow_tuning_clear(&state->tuning);
  flow_conveyor_clear(&state->conveyor);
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
  flow_conveyor_init(&state->conveyor, FLOW_ELEMENT(self));
}

gboolean flow_operator_run(FlowOperator *self, FlowTransformStep step, GError **error) {
  return !state_of(FLOW_ELEMENT(self))->conveyor.stream ||
         flow_conveyor_step(&state_of(FLOW_ELEMENT(self))->conveyor, step, error);
}

gboolean flow_operator_feed(FlowOperator *self, FlowTransformFeed feed, FlowBatch *batch, GError **error) {
  FlowOperatorPrivate *state = state_of(FLOW_ELEMENT(self));
  gboolean is_fed = FALSE;
  gboolean is_good = feed_aside(FLOW_ELEMENT(self), feed, batch, state->conveyor.emitter.output, &is_fed, error);
  return is_fed && is_good ? flow_conveyor_push(&state->conveyor, error) : is_good;
}
