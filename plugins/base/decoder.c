#include "plugins/base/decoder.h"

#include "plugins/base/alarm.h"
#include "plugins/base/cutter.h"
#include "plugins/base/placement.h"
#include "plugins/base/progress.h"
#include "plugins/base/relay.h"
#include "plugins/base/spread.h"

typedef enum { INPUT_AWAITED, INPUT_OPEN, INPUT_FINISHED } Input;

typedef struct {
  FlowPlacement placement;
  gint64 batch_rows;
  FlowSchema *schema; /* of the last batch */
  GstClockTime time;  /* of the last input */
  FlowAlarm alarm;
  Input input;
  gboolean pulls;
  gint64 size;      /* of an input that is pulled, as it was at the start; 0 if unknown */
  guint64 position; /* under the object's lock */
} FlowDecoderPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowDecoder, flow_decoder, FLOW_TYPE_ELEMENT)

static FlowDecoderPrivate *state_of(gpointer decoder) {
  return flow_decoder_get_instance_private(decoder);
}

gint64 flow_decoder_get_batch_rows(FlowDecoder *decoder, gint64 fallback) {
  return state_of(decoder)->batch_rows ? state_of(decoder)->batch_rows : fallback;
}

static gboolean follow_schema(FlowDecoder *decoder, FlowSchema *schema, GError **error) {
  FlowDecoderPrivate *state = state_of(decoder);
  if (schema == state->schema)
    return TRUE;
  g_clear_pointer(&state->schema, flow_schema_unref);
  state->schema = flow_schema_ref(schema);
  return flow_element_set_schema(FLOW_ELEMENT(decoder), schema, error);
}

gboolean flow_decoder_push(FlowDecoder *decoder, FlowBatch *batch, GError **error) {
  FlowDecoderPrivate *state = state_of(decoder);
  if (!follow_schema(decoder, batch->schema, error))
    return FALSE;
  g_autoptr(FlowBatch) moved = flow_placement_move_to_named(&state->placement, batch, error);
  if (!moved)
    return FALSE;
  FlowCutter cutter = {moved, flow_decoder_get_batch_rows(decoder, G_MAXINT64), 0};
  for (FlowBatch *piece = flow_cutter_next(&cutter); piece; piece = flow_cutter_next(&cutter)) {
    GstBuffer *model = gst_buffer_new();
    GST_BUFFER_PTS(model) = state->time;
    if (!flow_element_push_batch(FLOW_ELEMENT(decoder), piece, model))
      return FALSE;
  }
  return TRUE;
}

void flow_decoder_wake_at(FlowDecoder *decoder, gint64 time) {
  flow_alarm_set(&state_of(decoder)->alarm, time);
}

static gboolean wake(FlowElement *element, GError **error) {
  return FLOW_DECODER_GET_CLASS(element)->wake(FLOW_DECODER(element), error);
}

/* Input that is pushed */

typedef struct {
  GstBuffer *buffer; /* held so that a pool does not hand its memory out again */
  GstMapInfo map;
} Mapping;

static void mapping_free(gpointer data) {
  Mapping *mapping = data;
  gst_buffer_unmap(mapping->buffer, &mapping->map);
  gst_buffer_unref(mapping->buffer);
  g_free(mapping);
}

/* The bytes of one of the buffer's memories or, for a `count` of -1, of all from that one on. */
static GBytes *map_bytes(GstBuffer *buffer, guint first, gint count, GError **error) {
  Mapping mapping = {buffer, GST_MAP_INFO_INIT};
  if (flow_buffer_get_batch(buffer)) {
    flow_fail(error, FLOW_ERROR_DATA, "The input is rows of a table already, and needs no decoder.");
    return NULL;
  }
  if (!gst_buffer_map_range(buffer, first, count, &mapping.map, GST_MAP_READ)) {
    flow_fail(error, FLOW_ERROR_READ, "The memory of an input buffer cannot be read.");
    return NULL;
  }
  gst_buffer_ref(buffer);
  return g_bytes_new_with_free_func(mapping.map.data, mapping.map.size, mapping_free,
                                    g_memdup2(&mapping, sizeof mapping));
}

static gboolean decode(FlowDecoder *decoder, GBytes *bytes, GError **error) {
  if (state_of(decoder)->input == INPUT_FINISHED)
    FLOW_DECODER_GET_CLASS(decoder)->resume(decoder);
  state_of(decoder)->input = INPUT_OPEN;
  return FLOW_DECODER_GET_CLASS(decoder)->decode(decoder, bytes, error);
}

/* Each memory is mapped by itself, since mapping several at once would copy them. */
static gboolean chain(FlowElement *element, GstBuffer *input, GError **error) {
  g_autoptr(GstBuffer) buffer = input;
  state_of(element)->time = GST_BUFFER_PTS(buffer);
  for (guint i = 0; i < gst_buffer_n_memory(buffer); i++) {
    g_autoptr(GBytes) bytes = map_bytes(buffer, i, 1, error);
    if (!bytes)
      return FALSE;
    if (g_bytes_get_size(bytes) > 0 && !decode(FLOW_DECODER(element), bytes, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean finish(FlowElement *element, GError **error) {
  flow_alarm_cancel(&state_of(element)->alarm);
  state_of(element)->input = INPUT_FINISHED;
  return FLOW_DECODER_GET_CLASS(element)->finish(FLOW_DECODER(element), error);
}

/* Inputs with no bytes are passed over. */
static gboolean next_stream(FlowElement *element, GError **error) {
  return state_of(element)->input != INPUT_OPEN || finish(element, error);
}

/* Input that is pulled */

GBytes *flow_decoder_read(FlowDecoder *decoder, guint64 offset, gsize size, GError **error) {
  GstPad *pad = flow_element_get_sink_pad(FLOW_ELEMENT(decoder));
  g_autoptr(GstBuffer) buffer = NULL;
  GstFlowReturn flow = gst_pad_pull_range(pad, offset, (guint)MIN(size, G_MAXINT), &buffer);
  if (flow == GST_FLOW_EOS && offset < (guint64)state_of(decoder)->size) {
    flow_fail(error, FLOW_ERROR_READ,
              "The input ended after %" G_GUINT64_FORMAT " of its %" G_GINT64_FORMAT
              " bytes. Was it cut short while it was being read, or does its source have num-buffers set?",
              offset, state_of(decoder)->size);
    return NULL;
  }
  if (flow == GST_FLOW_EOS)
    return g_bytes_new(NULL, 0);
  if (flow == GST_FLOW_OK)
    return map_bytes(buffer, 0, -1, error);
  /* Whoever returns GST_FLOW_ERROR has posted it. */
  if (flow != GST_FLOW_FLUSHING && flow != GST_FLOW_ERROR)
    flow_fail(error, FLOW_ERROR_READ, "The input could not be read: %s.", gst_flow_get_name(flow));
  return NULL;
}

void flow_decoder_set_position(FlowDecoder *decoder, guint64 position) {
  GST_OBJECT_LOCK(decoder);
  state_of(decoder)->position = position;
  GST_OBJECT_UNLOCK(decoder);
}

static gboolean read_rest(FlowElement *element, GError **error) {
  FlowDecoderPrivate *state = state_of(element);
  if (!state->pulls)
    return state->input == INPUT_FINISHED || finish(element, error);
  if (!gst_pad_peer_query_duration(flow_element_get_sink_pad(element), GST_FORMAT_BYTES, &state->size) ||
      state->size < 0)
    state->size = 0;
  return FLOW_DECODER_GET_CLASS(element)->pull(FLOW_DECODER(element), (guint64)state->size, error);
}

static gboolean drain(FlowElement *element, GError **error) {
  gboolean is_read =
      flow_spread_is_elsewhere(flow_pad_get_spread(flow_element_get_sink_pad(element))) || read_rest(element, error);
  flow_progress_forget(flow_element_get_source_pad(element));
  return is_read;
}

/* To the parent class this is a stream with no buffers, all of whose rows come out when it is drained. */
static void pull_stream(gpointer element) {
  GstPad *pad = flow_element_get_sink_pad(element);
  g_autofree char *id = gst_pad_create_stream_id(flow_element_get_source_pad(element), element, NULL);
  GstEvent *start = gst_event_new_stream_start(id);
  gst_event_set_group_id(start, gst_util_group_id_next());
  GST_PAD_EVENTFUNC(pad)(pad, element, start);
  GST_PAD_EVENTFUNC(pad)(pad, element, gst_event_new_eos());
  gst_pad_pause_task(pad);
}

static gboolean activate(GstPad *pad, G_GNUC_UNUSED GstObject *parent) {
  g_autoptr(GstQuery) query = gst_query_new_scheduling();
  gboolean can_pull = gst_pad_peer_query(pad, query) &&
                      gst_query_has_scheduling_mode_with_flags(query, GST_PAD_MODE_PULL, GST_SCHEDULING_FLAG_SEEKABLE);
  return gst_pad_activate_mode(pad, can_pull ? GST_PAD_MODE_PULL : GST_PAD_MODE_PUSH, TRUE);
}

static gboolean activate_mode(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean is_active) {
  if (is_active)
    state_of(parent)->pulls = mode == GST_PAD_MODE_PULL;
  if (mode != GST_PAD_MODE_PULL)
    return TRUE;
  return is_active ? gst_pad_start_task(pad, pull_stream, parent, NULL) : gst_pad_stop_task(pad);
}

/* A source that is pulled from cannot seek. */
static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK || !state_of(parent)->pulls)
    return gst_pad_event_default(pad, parent, event);
  gst_event_unref(event);
  return FALSE;
}

/* Only bytes are answered: progressreport takes the first format that is, and needs a duration, if only an unknown one.
 */
static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  gboolean is_position = GST_QUERY_TYPE(query) == GST_QUERY_POSITION;
  if (!is_position && GST_QUERY_TYPE(query) != GST_QUERY_DURATION)
    return gst_pad_query_default(pad, parent, query);
  GstFormat format = GST_FORMAT_UNDEFINED;
  (is_position ? gst_query_parse_position : gst_query_parse_duration)(query, &format, NULL);
  if (format != GST_FORMAT_BYTES)
    return FALSE;
  if (!(is_position && state_of(parent)->pulls) && gst_pad_query_default(pad, parent, query))
    return TRUE;
  GST_OBJECT_LOCK(parent);
  gint64 position = (gint64)state_of(parent)->position;
  GST_OBJECT_UNLOCK(parent);
  (is_position ? gst_query_set_position : gst_query_set_duration)(query, format, is_position ? position : -1);
  return TRUE;
}

/* Life cycle */

static void prepare(FlowElement *element) {
  flow_placement_prepare(&state_of(element)->placement);
}

static gboolean start(FlowElement *element, GError **error) {
  FlowDecoderPrivate *state = state_of(element);
  state->time = GST_CLOCK_TIME_NONE;
  state->input = INPUT_AWAITED;
  flow_decoder_set_position(FLOW_DECODER(element), 0);
  flow_progress_watch(flow_element_get_source_pad(element));
  return flow_check_maker_settings(element, &state->batch_rows, error) &&
         FLOW_DECODER_GET_CLASS(element)->start(FLOW_DECODER(element), error);
}

static void forget_stream(FlowElement *element) {
  flow_progress_forget(flow_element_get_source_pad(element));
  flow_alarm_cancel(&state_of(element)->alarm);
  FLOW_DECODER_GET_CLASS(element)->stop(FLOW_DECODER(element));
  g_clear_pointer(&state_of(element)->schema, flow_schema_unref);
}

static void stop(FlowElement *element) {
  forget_stream(element);
  flow_placement_reset(&state_of(element)->placement);
}

static gboolean reset(FlowElement *element, GError **error) {
  forget_stream(element);
  return start(element, error);
}

static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_decoder_parent_class)->constructed(object);
  if (!FLOW_DECODER_GET_CLASS(object)->pull)
    return;
  FlowElement *element = FLOW_ELEMENT(object);
  gst_pad_set_activate_function(flow_element_get_sink_pad(element), activate);
  gst_pad_set_activatemode_function(flow_element_get_sink_pad(element), activate_mode);
  flow_pad_set_event_handler(flow_element_get_source_pad(element), source_event);
  flow_pad_set_query_handler(flow_element_get_source_pad(element), source_query);
}

static void flow_decoder_class_init(FlowDecoderClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->prepare = prepare;
  element_class->start = start;
  element_class->stop = stop;
  element_class->reset = reset;
  element_class->chain = chain;
  element_class->next_stream = next_stream;
  element_class->drain = drain;
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_maker_settings(klass);
}

static void flow_decoder_init(FlowDecoder *self) {
  state_of(self)->placement.element = GST_ELEMENT(self);
  state_of(self)->alarm = (FlowAlarm){.element = FLOW_ELEMENT(self), .hook = wake};
}
