#include "plugins/mpi/delivery.h"

#include "common/types/job.h"
#include "kernels/cpu/cpu.h"
#include "plugins/base/caps.h"
#include "plugins/base/cutter.h"
#include "plugins/base/messages.h"
#include "plugins/base/profiler.h"
#include "plugins/base/settings.h"
#include "plugins/mpi/deadlock.h"

#define PATIENCE_SECONDS 30

static GstElement *element_of(const FlowDelivery *delivery) {
  return delivery->outlet.element;
}

/* Columns */

static gboolean push_schema(FlowDelivery *delivery, const FlowSchema *schema, GError **error) {
  g_autoptr(GstCaps) caps = flow_caps_from_schema(schema);
  return flow_outlet_set_caps(&delivery->outlet, caps, error);
}

/* Another rank's wait for its rows, since the types of a stream with none may mean nothing. */
static gboolean take_columns(FlowDelivery *delivery, const FlowLetter *letter, GError **error) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(g_bytes_get_data(letter->parcel.head, NULL));
  FlowSchema *schema = flow_caps_to_schema(caps, error);
  if (!schema)
    return FALSE;
  g_clear_pointer(&delivery->schemas[letter->rank], flow_schema_unref);
  delivery->schemas[letter->rank] = schema;
  return letter->rank != flow_job()->rank || delivery->schema || push_schema(delivery, schema, error);
}

/* Elements downstream would start again at each change, and so give results of parts of the stream. */
static gboolean check_columns(FlowDelivery *delivery, guint rank, GError **error) {
  FlowSchema *schema = delivery->schemas[rank];
  if (!delivery->schema) {
    delivery->schema = flow_schema_ref(schema);
    delivery->first_sender = rank;
    delivery->unpacker = flow_unpacker_new(schema);
    return push_schema(delivery, schema, error);
  }
  if (flow_schema_equal(schema, delivery->schema))
    return TRUE;
  g_autofree char *found = flow_schema_to_string(schema);
  g_autofree char *expected = flow_schema_to_string(delivery->schema);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "The rows of an exchange must all have the same columns and format, but those from rank %u were %s, "
                   "and those from rank %u are %s. Give every input the same `types`.",
                   delivery->first_sender, expected, rank, found);
}

/* Rows */

static FlowStream *choose_stream(FlowDelivery *delivery, const FlowLetter *letter, GError **error) {
  if (!g_str_equal(flow_setting_text(element_of(delivery), "device"), "auto"))
    return flow_placement_get_named_stream(&delivery->placement, error);
  FlowDevice *device = flow_cpu_device();
  if (letter->batch)
    device = letter->batch->device;
  else if (letter->parcel.body->device)
    device = letter->parcel.body->device;
  else if (letter->label.is_from_gpu)
    device = flow_depot_get_device(flow_channel_settings(delivery->channel)->depot, error);
  return device ? flow_placement_get_stream(&delivery->placement, device, error) : NULL;
}

static FlowBatch *open_letter(FlowDelivery *delivery, FlowLetter *letter, FlowStream *stream, GError **error) {
  if (letter->batch)
    return flow_placement_move(&delivery->placement, letter->batch, stream, error);
  if (!stream->device->is_host) {
    g_autoptr(FlowStorage) sent = letter->parcel.body;
    letter->parcel.body = sent->device ? flow_depot_import(sent, stream, error)
                                       : flow_stream_backend(stream)->upload(stream, sent->data, sent->size, error);
  }
  return letter->parcel.body ? flow_unpacker_open(delivery->unpacker, &letter->parcel, stream) : NULL;
}

static void tell_of_sender(FlowDelivery *delivery, const FlowLetter *letter, FlowBatch *pace) {
  FlowSenderNews news = {letter->rank, flow_job()->size, letter->label.is_mixed, letter->label.kind == FLOW_LETTER_END,
                         pace};
  const FlowSenderNews *last = &delivery->news;
  gboolean is_new =
      news.pace || news.has_ended || !last->count || last->rank != news.rank || last->is_mixed != news.is_mixed;
  delivery->news = news;
  gboolean merges = flow_channel_settings(delivery->channel)->to != FLOW_TO_SELF;
  if (is_new && news.count > 1 && (merges || news.is_mixed))
    gst_pad_push_event(delivery->outlet.pad, flow_event_new_sender_news(merges ? &news : &FLOW_NEWS_OF_DISORDER));
}

/* Takes the batch. Rows that are not wanted downstream are not wanted of any rank. */
static gboolean push_batch(FlowDelivery *delivery, FlowBatch *batch) {
  if (flow_outlet_push_batch(&delivery->outlet, batch, NULL))
    return TRUE;
  if (delivery->outlet.flow == GST_FLOW_EOS)
    flow_channel_note_enough(delivery->channel, flow_job()->rank);
  return delivery->outlet.flow == GST_FLOW_EOS;
}

/* Leaving a GPU stores the rows, of which there may be more than any memory holds. */
static gboolean push_own_rows(FlowDelivery *delivery, FlowBatch *batch, FlowStream *stream, GError **error) {
  gboolean is_leaving = batch->device != stream->device && !batch->device->is_host;
  FlowCutter cutter = {batch, is_leaving ? FLOW_PIECE_ROWS : G_MAXINT64, 0};
  while (delivery->outlet.flow == GST_FLOW_OK && !flow_channel_is_closed(delivery->channel)) {
    g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
    if (!piece)
      break;
    FlowBatch *moved = flow_placement_move(&delivery->placement, piece, stream, error);
    if (!moved || !push_batch(delivery, moved))
      return FALSE;
  }
  return TRUE;
}

static gboolean take_rows(FlowDelivery *delivery, FlowLetter *letter, GError **error) {
  if (delivery->outlet.flow == GST_FLOW_EOS)
    return TRUE;
  FlowStream *stream = check_columns(delivery, letter->rank, error) ? choose_stream(delivery, letter, error) : NULL;
  if (!stream)
    return FALSE;
  gboolean is_pace = letter->label.kind == FLOW_LETTER_PACE;
  if (letter->batch && !is_pace) {
    tell_of_sender(delivery, letter, NULL);
    return push_own_rows(delivery, letter->batch, stream, error);
  }
  g_autoptr(FlowBatch) batch = open_letter(delivery, letter, stream, error);
  if (!batch)
    return FALSE;
  tell_of_sender(delivery, letter, is_pace ? batch : NULL);
  return is_pace || push_batch(delivery, g_steal_pointer(&batch));
}

/* The stream */

static gboolean take_letter(FlowDelivery *delivery, FlowLetter *letter, GError **error) {
  FLOW_PROFILE(element_of(delivery));
  switch (letter->label.kind) {
  case FLOW_LETTER_COLUMNS: return take_columns(delivery, letter, error);
  case FLOW_LETTER_GAP: flow_outlet_preroll(&delivery->outlet, 0); return TRUE;
  case FLOW_LETTER_END: tell_of_sender(delivery, letter, NULL); return TRUE;
  default: return take_rows(delivery, letter, error);
  }
}

/* With no rows, and no caps of its own, it has those of any rank. */
static gboolean end_stream(FlowDelivery *delivery, GError **error) {
  for (guint rank = 0; rank < flow_job()->size && !gst_pad_has_current_caps(delivery->outlet.pad); rank++)
    if (delivery->schemas[rank] && !push_schema(delivery, delivery->schemas[rank], error))
      return FALSE;
  if (!gst_pad_is_linked(delivery->outlet.pad)) {
    delivery->outlet.flow = GST_FLOW_NOT_LINKED;
    return FALSE;
  }
  flow_outlet_push_event(&delivery->outlet, gst_event_new_eos());
  return TRUE;
}

static void await_ranks(FlowDelivery *delivery) {
  guint rank = 0;
  if (flow_channel_find_missing(delivery->channel, g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND,
                                &rank))
    flow_post_warning(element_of(delivery), FLOW_ERROR_SETTING,
                      "Rank %u has not started an exchange of this name in %d seconds. This one goes on waiting.", rank,
                      PATIENCE_SECONDS);
}

static gboolean deliver(FlowDelivery *delivery, GError **error) {
  g_autofree char *id = g_uuid_string_random();
  gst_pad_push_event(delivery->outlet.pad, gst_event_new_stream_start(id));
  await_ranks(delivery);
  for (;;) {
    g_autoptr(FlowLetter) letter = NULL;
    if (!flow_deadlock_watch(element_of(delivery), delivery->channel, error) ||
        !flow_channel_receive(delivery->channel, &letter, error))
      return FALSE;
    if (!letter)
      return end_stream(delivery, error);
    if (!take_letter(delivery, letter, error))
      return FALSE;
  }
}

void flow_delivery_run(FlowDelivery *delivery, FlowChannel *channel) {
  delivery->channel = channel;
  delivery->schemas = g_new0(FlowSchema *, flow_job()->size);
  delivery->news = (FlowSenderNews){0};
  flow_outlet_forget_stream(&delivery->outlet);
  g_autoptr(GError) error = NULL;
  if (!deliver(delivery, &error))
    flow_outlet_report(&delivery->outlet, error);
  if (error)
    flow_channel_abort(channel, GST_ELEMENT_NAME(element_of(delivery)), error->message);
  flow_channel_stop(channel);

  for (guint rank = 0; rank < flow_job()->size; rank++)
    g_clear_pointer(&delivery->schemas[rank], flow_schema_unref);
  g_clear_pointer(&delivery->schemas, g_free);
  g_clear_pointer(&delivery->schema, flow_schema_unref);
  g_clear_pointer(&delivery->unpacker, flow_unpacker_free);
}
