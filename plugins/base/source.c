#include "plugins/base/source.h"

#include "plugins/base/cutter.h"
#include "plugins/base/lifecycle.h"
#include "plugins/base/placement.h"
#include "plugins/base/profiler.h"
#include "plugins/base/progress.h"
#include "plugins/base/spread.h"

typedef struct {
  GstFormat format;
  gint64 position, duration;
} Progress;

typedef struct {
  FlowPlacement placement;
  FlowOrigin *origin;
  gint64 batch_rows;
  FlowShard shard;
  gboolean is_idle;   /* another rank has the rows */
  FlowSchema *schema; /* of the last batch */
  FlowCutter cutter;  /* owns its batch */
  gint has_failed;    /* atomic: it has posted an error, from any thread */
  Progress progress;  /* under the object's lock */
} FlowSourcePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowSource, flow_source, GST_TYPE_BASE_SRC)

static FlowSourcePrivate *state_of(gpointer source) {
  return flow_source_get_instance_private(source);
}

void flow_source_class_add_shard(FlowSourceClass *klass) {
  flow_class_add_text(
      klass, "shard",
      "The part of the rows to give, such as 2/8 for the third of eight, or auto for this MPI rank's; all if unset",
      NULL);
}

FlowShard flow_source_get_shard(FlowSource *source) {
  return state_of(source)->shard;
}

gint64 flow_source_get_batch_rows(FlowSource *source, gint64 fallback) {
  return state_of(source)->batch_rows ? state_of(source)->batch_rows : fallback;
}

FlowStream *flow_source_get_stream(FlowSource *source, GError **error) {
  return flow_placement_get_named_stream(&state_of(source)->placement, error);
}

void flow_source_set_progress(FlowSource *source, GstFormat format, gint64 position, gint64 duration) {
  GST_OBJECT_LOCK(source);
  state_of(source)->progress = (Progress){format, position, duration};
  GST_OBJECT_UNLOCK(source);
}

static gboolean follow_schema(FlowSource *source, FlowSchema *schema, GError **error) {
  FlowSourcePrivate *state = state_of(source);
  if (schema == state->schema)
    return TRUE;
  g_clear_pointer(&state->schema, flow_schema_unref);
  state->schema = flow_schema_ref(schema);
  g_autoptr(GstCaps) caps = flow_caps_from_schema(schema);
  return flow_pad_check_peer_accepts(GST_BASE_SRC_PAD(source), caps, error) &&
         gst_base_src_set_caps(GST_BASE_SRC(source), caps);
}

/* Leaves `*piece` NULL at the end. */
static gboolean next_piece(FlowSource *source, FlowBatch **piece, GError **error) {
  FlowSourcePrivate *state = state_of(source);
  for (;;) {
    *piece = state->cutter.batch ? flow_cutter_next(&state->cutter) : NULL;
    if (*piece)
      return TRUE;
    g_clear_pointer(&state->cutter.batch, flow_batch_unref);
    g_autoptr(FlowBatch) batch = NULL;
    if (!state->is_idle && !FLOW_SOURCE_GET_CLASS(source)->next(source, &batch, error))
      return FALSE;
    if (!batch)
      return TRUE;
    if (!follow_schema(source, batch->schema, error))
      return FALSE;
    FlowBatch *moved = flow_placement_move_to_named(&state->placement, batch, error);
    if (!moved)
      return FALSE;
    state->cutter = (FlowCutter){moved, flow_source_get_batch_rows(source, G_MAXINT64), 0};
  }
}

static GstFlowReturn create(GstBaseSrc *base, G_GNUC_UNUSED guint64 offset, G_GNUC_UNUSED guint size,
                            GstBuffer **buffer) {
  FLOW_PROFILE(base);
  FlowSourcePrivate *state = state_of(base);
  if (g_atomic_int_get(&state->has_failed))
    return FLOW_RETURN_FAILED;
  FlowBatch *piece = NULL;
  g_autoptr(GError) error = NULL;
  if (!next_piece(FLOW_SOURCE(base), &piece, &error)) {
    if (!error)
      return GST_FLOW_FLUSHING;
    flow_post_error(base, error);
    return FLOW_RETURN_FAILED;
  }
  if (!piece) {
    flow_progress_forget(GST_BASE_SRC_PAD(base));
    return GST_FLOW_EOS;
  }
  *buffer = flow_buffer_replace_batch(NULL, piece, state->origin);
  return GST_FLOW_OK;
}

/* Caps come from the batches. */
static gboolean negotiate(G_GNUC_UNUSED GstBaseSrc *base) {
  return TRUE;
}

/* When a push fails GstBaseSrc posts an error and then sends EOS, at which other branches of a tee would give out the
 * results of part of the stream. */
static GstPadProbeReturn drop_false_end(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer source) {
  if (!g_atomic_int_get(&state_of(source)->has_failed))
    return GST_PAD_PROBE_REMOVE;
  if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) != GST_EVENT_EOS)
    return GST_PAD_PROBE_OK;
  flow_end_gst_launch(source);
  return GST_PAD_PROBE_DROP;
}

/* While a pipeline is being stopped, stock elements such as concat refuse events, which makes the next push fail. */
static gboolean is_complaint_of_stopping(GstElement *element, GstMessage *error) {
  const GstStructure *details = NULL;
  gst_message_parse_error_details(error, &details);
  if (!details || !gst_structure_has_field(details, "flow-return"))
    return FALSE;
  g_autoptr(GstObject) top = flow_get_top(element);
  GST_OBJECT_LOCK(top);
  gboolean is_stopping = GST_STATE_TARGET(top) < GST_STATE_PAUSED && GST_STATE_PENDING(top) != GST_STATE_VOID_PENDING;
  GST_OBJECT_UNLOCK(top);
  return is_stopping;
}

static gboolean post_message(GstElement *element, GstMessage *message) {
  /* The probe is added only now, since any probe slows every push. */
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR &&
      g_atomic_int_compare_and_exchange(&state_of(element)->has_failed, FALSE, TRUE))
    gst_pad_add_probe(GST_BASE_SRC_PAD(element), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_false_end, element, NULL);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && is_complaint_of_stopping(element, message)) {
    gst_message_unref(message);
    return TRUE;
  }
  return GST_ELEMENT_CLASS(flow_source_parent_class)->post_message(element, message);
}

/* Sinks ask before the source has started, and so before it has latched its settings. */
static FlowSpread get_spread(FlowSource *source) {
  const FlowSourceClass *klass = FLOW_SOURCE_GET_CLASS(source);
  g_autofree char *shard = NULL;
  if (flow_has_setting(source, "shard"))
    g_object_get(source, "shard", &shard, NULL);
  if (g_strcmp0(shard, "auto") != 0)
    return 0;
  return klass->is_for_root && klass->is_for_root(source) ? FLOW_SPREAD_ROOT : FLOW_SPREAD_SHARDS;
}

/* Only one format is answered: progressreport takes the first that is, and GstBaseSrc would claim to know the time. */
static gboolean query(GstBaseSrc *base, GstQuery *query) {
  GstQueryType type = GST_QUERY_TYPE(query);
  if (flow_query_is_spread(query))
    return flow_spread_answer(query, get_spread(FLOW_SOURCE(base)));
  if (type != GST_QUERY_POSITION && type != GST_QUERY_DURATION)
    return GST_BASE_SRC_CLASS(flow_source_parent_class)->query(base, query);
  GST_OBJECT_LOCK(base);
  Progress progress = state_of(base)->progress;
  GST_OBJECT_UNLOCK(base);
  GstFormat format = GST_FORMAT_UNDEFINED;
  gboolean is_position = type == GST_QUERY_POSITION;
  (is_position ? gst_query_parse_position : gst_query_parse_duration)(query, &format, NULL);
  if (format != progress.format || format == GST_FORMAT_UNDEFINED)
    return FALSE;
  if (is_position)
    gst_query_set_position(query, format, progress.position);
  else
    gst_query_set_duration(query, format, progress.duration);
  return TRUE;
}

static void prepare(GstElement *element) {
  flow_placement_prepare(&state_of(element)->placement);
}

static gboolean start(GstElement *element, GError **error) {
  FlowSourcePrivate *state = state_of(element);
  state->origin = flow_origin_new(element);
  g_atomic_int_set(&state->has_failed, FALSE);
  flow_progress_watch(GST_BASE_SRC_PAD(element));
  const char *shard = flow_has_setting(element, "shard") ? flow_setting_text(element, "shard") : NULL;
  if (!flow_check_maker_settings(element, &state->batch_rows, error) || !flow_shard_parse(shard, &state->shard, error))
    return FALSE;
  FlowSpread spread = get_spread(FLOW_SOURCE(element));
  if (spread == FLOW_SPREAD_ROOT)
    state->shard = (FlowShard){0, 1};
  state->is_idle = flow_spread_is_elsewhere(spread);
  const FlowSourceClass *klass = FLOW_SOURCE_GET_CLASS(element);
  if (state->is_idle)
    klass->stand_aside(FLOW_SOURCE(element));
  return state->is_idle || klass->start(FLOW_SOURCE(element), error);
}

static void stop(GstElement *element) {
  FlowSource *source = FLOW_SOURCE(element);
  FlowSourcePrivate *state = state_of(source);
  flow_progress_forget(GST_BASE_SRC_PAD(element));
  FLOW_SOURCE_GET_CLASS(source)->stop(source);
  flow_source_set_progress(source, GST_FORMAT_UNDEFINED, 0, 0);
  g_clear_pointer(&state->cutter.batch, flow_batch_unref);
  g_clear_pointer(&state->schema, flow_schema_unref);
  g_clear_pointer(&state->origin, flow_origin_unref);
  flow_placement_reset(&state->placement);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {prepare, start, stop};
  return flow_lifecycle_change_state(&lifecycle, flow_source_parent_class, element, transition);
}

static void flow_source_class_init(FlowSourceClass *klass) {
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
  GST_ELEMENT_CLASS(klass)->post_message = post_message;
  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  source_class->create = create;
  source_class->negotiate = negotiate;
  source_class->query = query;
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_maker_settings(klass);
}

static void flow_source_init(FlowSource *self) {
  state_of(self)->placement.element = GST_ELEMENT(self);
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}
