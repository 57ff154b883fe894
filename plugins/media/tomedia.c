/* flowtomedia: rows as raw video or audio.
 *
 * It works wherever its input is, and its one kernel does all that was deferred since flowfrommedia. */
#include <gst/video/gstvideoaggregator.h>

#include "common/batch/store.h"
#include "kernels/operators/frames/framer.h"
#include "plugins/base/cutter.h"
#include "plugins/base/downstream.h"
#include "plugins/base/element.h"
#include "plugins/base/inlet.h"
#include "plugins/base/placement.h"
#include "plugins/base/relay.h"
#include "plugins/media/easel.h"
#include "plugins/media/lateness.h"
#include "plugins/media/offer.h"
#include "plugins/media/schedule.h"

/* In each buffer of audio that is made from a table. */
enum { MOST_SAMPLES = 1 << 16 };

G_DECLARE_FINAL_TYPE(FlowToMedia, flow_to_media, FLOW, TO_MEDIA, FlowElement)

struct _FlowToMedia {
  FlowElement parent;
  FlowInlet inlet;
  FlowPlacement placement;
  FlowEasel *easel;
  FlowFramer framer;
  FlowStream *stream; /* of the last batch */
  FlowSchedule schedule;
  FlowLateness lateness;
  gboolean has_dropped; /* the last frame */
};

G_DEFINE_FINAL_TYPE(FlowToMedia, flow_to_media, FLOW_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(flowtomedia, "flowtomedia", GST_RANK_NONE, flow_to_media_get_type())

/* Caps */

static gboolean use_caps(FlowToMedia *self, GstCaps *caps, GError **error) {
  if (self->easel)
    flow_schedule_settle(&self->schedule, &self->easel->format);
  g_clear_pointer(&self->easel, flow_easel_free);
  self->easel = flow_easel_new(self->inlet.schema, caps, error);
  return self->easel && flow_element_set_caps(FLOW_ELEMENT(self), caps, error);
}

static gboolean end_frames(FlowToMedia *self, GError **error) {
  return !self->inlet.schema || flow_framer_finish(&self->framer, flow_frame_rows(self->inlet.schema), error);
}

static gboolean set_caps(FlowElement *element, GstCaps *input, GError **error) {
  FlowToMedia *self = FLOW_TO_MEDIA(element);
  GstPad *pad = flow_element_get_source_pad(element);
  if (!end_frames(self, error) || !flow_inlet_set_caps(&self->inlet, input, error))
    return FALSE;
  gst_pad_check_reconfigure(pad);
  g_autoptr(GstCaps) caps = flow_offer_choose(pad, self->inlet.schema, error);
  return caps && use_caps(self, caps, error);
}

static gboolean try_schema(FlowElement *element, FlowSchema *schema, GError **error) {
  g_autoptr(GstCaps) caps = flow_offer_choose(flow_element_get_source_pad(element), schema, error);
  g_autoptr(FlowEasel) easel = caps ? flow_easel_new(schema, caps, error) : NULL;
  return easel != NULL;
}

static gboolean follow_downstream(FlowToMedia *self, GError **error) {
  GstPad *pad = flow_element_get_source_pad(FLOW_ELEMENT(self));
  if (!gst_pad_check_reconfigure(pad) && self->easel)
    return TRUE;
  g_autoptr(GstCaps) caps = flow_offer_choose(pad, self->inlet.schema, error);
  return caps && ((self->easel && gst_caps_is_equal(caps, self->easel->caps)) || use_caps(self, caps, error));
}

/* Buffers */

static gboolean push(FlowToMedia *self, const FlowBatch *batch, GstBuffer *model, GError **error) {
  const FlowMediaFormat *format = &self->easel->format;
  g_autoptr(GstBuffer) stamp =
      flow_schedule_stamp(&self->schedule, format, model, format->is_video ? 1 : (guint64)batch->view.rows);
  if (format->is_video && flow_setting_flag(self, "qos") && flow_lateness_drops(&self->lateness, stamp)) {
    self->has_dropped = TRUE;
    return TRUE;
  }
  GstBuffer *buffer = flow_element_is_stopping(FLOW_ELEMENT(self))
                          ? NULL
                          : flow_easel_paint(self->easel, batch, stamp, self->stream, error);
  if (!buffer)
    return FALSE;
  if (self->has_dropped)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  self->has_dropped = FALSE;
  return flow_element_push(FLOW_ELEMENT(self), buffer);
}

static gboolean push_frames(FlowToMedia *self, FlowBatch *batch, GstBuffer *model, GError **error) {
  gint64 rows = flow_frame_rows(batch->schema);
  flow_framer_add(&self->framer, batch);
  for (;; model = NULL) {
    g_autoptr(FlowBatch) frame = NULL;
    if (!flow_framer_take(&self->framer, rows, rows, self->stream, &frame, error))
      return FALSE;
    if (!frame)
      return TRUE;
    if (!push(self, frame, model, error))
      return FALSE;
  }
}

static gboolean push_samples(FlowToMedia *self, FlowBatch *batch, GstBuffer *model, GError **error) {
  FlowCutter cutter = {batch, model ? FLOW_PIECE_ROWS : MOST_SAMPLES, 0};
  for (;;) {
    g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
    if (!piece)
      return TRUE;
    g_autoptr(FlowBatch) kept = flow_batch_apply_predicate(piece, self->stream, error);
    if (!kept || flow_element_is_stopping(FLOW_ELEMENT(self)) ||
        (kept->view.rows > 0 && !push(self, kept, model, error)))
      return FALSE;
  }
}

static gboolean chain(FlowElement *element, GstBuffer *input, GError **error) {
  FlowToMedia *self = FLOW_TO_MEDIA(element);
  g_autoptr(GstBuffer) buffer = input;
  FlowBatch *batch = flow_inlet_get_batch(&self->inlet, buffer, error);
  if (!batch || !follow_downstream(self, error))
    return FALSE;
  /* The pieces of one frame must be on one device. */
  if (self->framer.part.rows == 0 &&
      !(self->stream = flow_placement_get_stream(&self->placement, batch->device, error)))
    return FALSE;
  g_autoptr(FlowBatch) moved = flow_placement_move(&self->placement, batch, self->stream, error);
  gboolean is_video = self->easel->format.is_video;
  const char *media = batch->schema->media;
  GstBuffer *model = media && g_str_has_prefix(media, is_video ? "video" : "audio") ? buffer : NULL;
  return moved && (is_video ? push_frames : push_samples)(self, moved, model, error);
}

/* Frames in CUDA memory may go out unfinished, so this is the last chance to learn that a kernel failed. */
static gboolean drain(FlowElement *element, GError **error) {
  FlowToMedia *self = FLOW_TO_MEDIA(element);
  return end_frames(self, error) && (!self->stream || flow_stream_backend(self->stream)->wait(self->stream, error));
}

/* Events and queries */

static void observe(FlowElement *element, GstEvent *event) {
  flow_schedule_observe(&FLOW_TO_MEDIA(element)->schedule, event);
  flow_lateness_observe(&FLOW_TO_MEDIA(element)->lateness, event);
}

/* A decoder that hears of lateness drops frames of its own accord. */
static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  flow_lateness_observe(&FLOW_TO_MEDIA(parent)->lateness, event);
  gboolean is_passed_on = TRUE;
  if (GST_EVENT_TYPE(event) == GST_EVENT_QOS)
    g_object_get(parent, "qos", &is_passed_on, NULL);
  if (is_passed_on)
    return gst_pad_event_default(pad, parent, event);
  gst_event_unref(event);
  return TRUE;
}

static gboolean is_mixer(GstElement *element) {
  return GST_IS_VIDEO_AGGREGATOR(element);
}

/* A gap with no end lets sinks preroll while an operator holds the first frame. A mixer would show it in its place. */
static GstPadProbeReturn spare_mixers(GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer unused) {
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT(info);
  GstClockTime duration = 0;
  if (GST_EVENT_TYPE(event) == GST_EVENT_GAP)
    gst_event_parse_gap(event, NULL, &duration);
  return !GST_CLOCK_TIME_IS_VALID(duration) && flow_search_downstream(pad, is_mixer) ? GST_PAD_PROBE_DROP
                                                                                     : GST_PAD_PROBE_OK;
}

/* Upstream, flowfrommedia knows which device the frames will be on. */
static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  return gst_pad_query_default(pad, parent, query) || flow_cuda_bridge_answer(GST_ELEMENT(parent), query, "auto");
}

/* Life cycle */

static gboolean reset(FlowElement *element, G_GNUC_UNUSED GError **error) {
  FlowToMedia *self = FLOW_TO_MEDIA(element);
  flow_framer_clear(&self->framer);
  flow_lateness_reset(&self->lateness, GST_ELEMENT(self));
  self->schedule = (FlowSchedule){0};
  self->has_dropped = FALSE;
  return TRUE;
}

static void stop(FlowElement *element) {
  FlowToMedia *self = FLOW_TO_MEDIA(element);
  flow_framer_clear(&self->framer);
  g_clear_pointer(&self->easel, flow_easel_free);
  flow_inlet_reset(&self->inlet);
  flow_placement_reset(&self->placement);
  self->stream = NULL;
}

static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_to_media_parent_class)->constructed(object);
  GstPad *pad = flow_element_get_source_pad(FLOW_ELEMENT(object));
  flow_pad_set_event_handler(pad, source_event);
  flow_pad_set_query_handler(pad, source_query);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, spare_mixers, NULL, NULL);
}

static void flow_to_media_class_init(FlowToMediaClass *klass) {
  flow_class_describe(klass, "Dataflow to media", "Filter/Converter/Dataflow",
                      "Makes raw video of framed rows (r, g, b, a; y, u, v; or gray), or raw audio of the columns "
                      "ch0, ch1...",
                      "gst-launch-1.0 -q videotestsrc num-buffers=1 ! video/x-raw,format=RGB ! flowfrommedia "
                      "! flowmap expr=\"r = 255 - r\" ! flowtomedia ! pngenc ! filesink location=example.png");
  G_OBJECT_CLASS(klass)->constructed = constructed;
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->start = reset;
  element_class->stop = stop;
  element_class->reset = reset;
  element_class->set_caps = set_caps;
  element_class->try_schema = try_schema;
  element_class->observe = observe;
  element_class->chain = chain;
  element_class->drain = drain;
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_HOST_MEDIA_CAPS "; " FLOW_CUDA_CAPS);
  flow_class_add_flag(klass, "qos", "Skip the frames that the sink would get too late to show", TRUE);
}

static void flow_to_media_init(FlowToMedia *self) {
  self->placement.element = GST_ELEMENT(self);
  flow_lateness_reset(&self->lateness, GST_ELEMENT(self));
}
