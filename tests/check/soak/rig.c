#include "tests/check/soak/rig.h"

#include "tests/check/helpers.h"
#include "tests/check/soak/journal.h"

static const char *const expected_warnings[] = {"*so far and starts again*", "*has not converged*", "* late*"};

typedef struct {
  SoakRig *rig;
  GString *text;
  GstPadChainFunction chain; /* the sink's own */
  GstCaps *caps;             /* the last that are in the text */
  GstClockTime time;         /* likewise */
  gboolean has_ended;
} Tap;

/* Sinks */

static void rewind_tap(Tap *tap) {
  g_string_truncate(tap->text, 0);
  gst_clear_caps(&tap->caps);
  tap->time = GST_CLOCK_TIME_NONE;
  tap->has_ended = tap->rig->has_eos = FALSE;
}

static void free_tap(gpointer data) {
  Tap *tap = data;
  gst_clear_caps(&tap->caps);
  g_string_free(tap->text, TRUE);
  g_free(tap);
}

static char *describe_content(GstBuffer *buffer) {
  if (flow_buffer_get_batch(buffer))
    return flow_test_rows(flow_buffer_get_batch(buffer));
  gpointer bytes = NULL;
  gsize size = 0;
  gst_buffer_extract_dup(buffer, 0, gst_buffer_get_size(buffer), &bytes, &size);
  char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, bytes, size);
  g_free(bytes);
  return digest;
}

/* The text does not show where the stream was cut. */
static void record_buffer(Tap *tap, GstPad *pad, GstBuffer *buffer) {
  g_autofree char *content = describe_content(buffer);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  if (!caps)
    soak_fail("a buffer reached %s:%s with no caps", GST_DEBUG_PAD_NAME(pad));
  const FlowBatch *batch = flow_buffer_get_batch(buffer);
  g_autoptr(GstCaps) own = batch ? flow_caps_from_schema(batch->schema) : NULL;
  if (own && !gst_caps_is_equal(own, caps))
    soak_fail("a buffer reached %s:%s with the caps of another", GST_DEBUG_PAD_NAME(pad));
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tap->rig->lock);
  if (!tap->caps || !gst_caps_is_equal(tap->caps, caps)) {
    g_autofree char *text = gst_caps_to_string(caps);
    g_string_append_printf(tap->text, "\n%s", text);
    gst_caps_replace(&tap->caps, caps);
  }
  if (tap->time != GST_BUFFER_PTS(buffer) && !(tap->rig->scenario->traits & SOAK_FREE_TIMES))
    g_string_append_printf(tap->text, "\n%" GST_TIME_FORMAT " ", GST_TIME_ARGS(GST_BUFFER_PTS(buffer)));
  tap->time = GST_BUFFER_PTS(buffer);
  g_string_append(tap->text, content);
  tap->rig->n_buffers++;
  g_cond_broadcast(&tap->rig->changed);
}

static GstPadProbeReturn record(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Tap *tap = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    record_buffer(tap, pad, info->data);
    return GST_PAD_PROBE_OK;
  }
  GstEventType type = GST_EVENT_TYPE(info->data);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tap->rig->lock);
  if (type == GST_EVENT_FLUSH_STOP)
    rewind_tap(tap);
  tap->has_ended |= type == GST_EVENT_EOS;
  g_cond_broadcast(&tap->rig->changed);
  return GST_PAD_PROBE_OK;
}

/* GstBaseSink answers EOS while it stops, at which a queue drops the caps that wait in it but not every later buffer.
 */
static GstFlowReturn chain_without_eos(GstPad *pad, GstObject *sink, GstBuffer *buffer) {
  GstFlowReturn flow = ((const Tap *)pad->chaindata)->chain(pad, sink, buffer);
  return flow == GST_FLOW_EOS ? GST_FLOW_FLUSHING : flow;
}

static void add_tap(SoakRig *rig, GstElement *sink) {
  Tap *tap = g_new(Tap, 1);
  GstPad *pad = sink->sinkpads->data;
  *tap = (Tap){rig, g_string_new(NULL), GST_PAD_CHAINFUNC(pad), .time = GST_CLOCK_TIME_NONE};
  gst_pad_set_chain_function_full(pad, chain_without_eos, tap, NULL);
  g_ptr_array_add(rig->taps, tap);
  if (!rig->prerolls)
    g_object_set(sink, "async", FALSE, NULL);
  gst_pad_add_probe(pad,
                    GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                    record, tap, NULL);
}

static gboolean have_sinks_ended(const SoakRig *rig) {
  for (guint i = 0; i < rig->taps->len; i++)
    if (!((Tap *)rig->taps->pdata[i])->has_ended)
      return FALSE;
  return TRUE;
}

/* The bus */

/* An event that meets a stock element whose source pad is already inactive counts as refused. */
static gboolean is_stock_race(const SoakRig *rig, const GError *error) {
  return rig->scenario->traits & SOAK_STOPS_NOISILY && g_atomic_int_get(&rig->is_stopping) &&
         (g_str_equal(error->message, "Internal data stream error.") || g_str_equal(error->message, "not negotiated"));
}

static void check_complaint(const SoakRig *rig, GstMessage *message) {
  gboolean is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  g_autoptr(GError) error = NULL;
  g_autofree char *details = NULL;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, &details);
  for (gsize i = 0; i < G_N_ELEMENTS(expected_warnings) && !is_error; i++)
    if (g_pattern_match_simple(expected_warnings[i], error->message))
      return;
  if (!is_stock_race(rig, error))
    soak_fail("%s posted the %s: %s %s", GST_MESSAGE_SRC_NAME(message), GST_MESSAGE_TYPE_NAME(message), error->message,
              details ? details : "");
}

static gboolean has_stopped(const SoakRig *rig, GstMessage *message) {
  GstState state = GST_STATE_VOID_PENDING;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_STATE_CHANGED && GST_MESSAGE_SRC(message) == GST_OBJECT(rig->pipeline))
    gst_message_parse_state_changed(message, NULL, &state, NULL);
  return state == GST_STATE_READY;
}

static GstBusSyncReply hear(G_GNUC_UNUSED GstBus *bus, GstMessage *taken, gpointer data) {
  SoakRig *rig = data;
  g_autoptr(GstMessage) message = taken;
  GstMessageType type = GST_MESSAGE_TYPE(message);
  if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING)
    check_complaint(rig, message);
  if (type != GST_MESSAGE_EOS && !has_stopped(rig, message))
    return GST_BUS_DROP;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  for (guint i = 0; i < rig->taps->len && type != GST_MESSAGE_EOS; i++)
    rewind_tap(rig->taps->pdata[i]);
  rig->has_eos = have_sinks_ended(rig);
  g_cond_broadcast(&rig->changed);
  return GST_BUS_DROP;
}

/* The rig */

static void count_finalized(gpointer data, G_GNUC_UNUSED GObject *element) {
  SoakRig *rig = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  rig->n_finalized++;
  g_cond_broadcast(&rig->changed);
}

SoakRig *soak_rig_new(const SoakScenario *scenario, gboolean prerolls) {
  SoakRig *rig = g_new(SoakRig, 1);
  *rig = (SoakRig){scenario,
                   flow_test_parse(scenario->pipeline),
                   g_ptr_array_new(),
                   g_ptr_array_new(),
                   .prerolls = prerolls,
                   .taps = g_ptr_array_new_with_free_func(free_tap)};
  g_mutex_init(&rig->lock);
  g_cond_init(&rig->changed);
  for (const GList *link = GST_BIN_CHILDREN(rig->pipeline); link; link = link->next) {
    GstElement *element = link->data;
    g_ptr_array_add(rig->elements, element);
    g_object_weak_ref(G_OBJECT(element), count_finalized, rig);
    if (element->numsinkpads == 0)
      g_ptr_array_add(rig->sources, element);
    if (element->numsrcpads == 0)
      add_tap(rig, element);
    if (g_str_equal(GST_ELEMENT_NAME(element), "edited"))
      rig->edited = element;
  }
  g_autoptr(GstBus) bus = gst_element_get_bus(rig->pipeline);
  gst_bus_set_sync_handler(bus, hear, rig, NULL);
  return rig;
}

void soak_rig_free(SoakRig *rig) {
  soak_note("await the end of every element");
  gst_object_unref(rig->pipeline);
  g_mutex_lock(&rig->lock);
  while (rig->n_finalized < rig->elements->len)
    g_cond_wait(&rig->changed, &rig->lock);
  g_mutex_unlock(&rig->lock);
  g_ptr_array_unref(rig->taps);
  g_ptr_array_unref(rig->sources);
  g_ptr_array_unref(rig->elements);
  g_cond_clear(&rig->changed);
  g_mutex_clear(&rig->lock);
  g_free(rig);
}

void soak_rig_await_buffers(SoakRig *rig, guint count, gint64 microseconds) {
  gint64 deadline = g_get_monotonic_time() + microseconds;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  guint wanted = rig->n_buffers + count;
  while (rig->n_buffers < wanted && !have_sinks_ended(rig))
    if (!g_cond_wait_until(&rig->changed, &rig->lock, deadline))
      return;
}

char *soak_rig_await_result(SoakRig *rig) {
  soak_note("await EOS at the sinks");
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rig->lock);
  while (!have_sinks_ended(rig))
    g_cond_wait(&rig->changed, &rig->lock);
  soak_note("await EOS on the bus");
  /* If its sinks do not preroll, a GstBin counts an EOS from before a flush, and so may post its own too soon. */
  while (!rig->has_eos && (rig->prerolls || rig->taps->len == 1))
    g_cond_wait(&rig->changed, &rig->lock);
  GString *result = g_string_new(NULL);
  for (guint i = 0; i < rig->taps->len; i++)
    g_string_append(result, ((Tap *)rig->taps->pdata[i])->text->str);
  return g_string_free(result, FALSE);
}
