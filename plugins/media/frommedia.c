/* flowfrommedia: raw video or audio as rows.
 *
 * It computes nothing: the kernel that needs the values reads them from the frame. */
#include "kernels/operators/devices.h"
#include "kernels/operators/media/unpack.h"
#include "plugins/base/element.h"
#include "plugins/base/placement.h"
#include "plugins/base/relay.h"
#include "plugins/media/frame-pool.h"
#include "plugins/media/intake.h"

/* Audio's timestamps are often rounded. Within this of the count of samples, the count is believed. */
#define MOST_JITTER (40 * GST_MSECOND)

G_DECLARE_FINAL_TYPE(FlowFromMedia, flow_from_media, FLOW, FROM_MEDIA, FlowElement)

struct _FlowFromMedia {
  FlowElement parent;
  FlowPlacement placement;
  FlowIntake intake;
  FlowMediaFormat format;
  FlowSchema *schema;
  GstSegment segment;
  FlowMediaPlace next;
  gboolean is_counting; /* samples, from a timestamp */
};

G_DEFINE_FINAL_TYPE(FlowFromMedia, flow_from_media, FLOW_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(flowfrommedia, "flowfrommedia", GST_RANK_NONE, flow_from_media_get_type())

/* Time */

static gboolean find_stream_time(const GstSegment *segment, GstClockTime stamp, gint64 *time) {
  guint64 magnitude = stamp;
  if (!GST_CLOCK_TIME_IS_VALID(stamp))
    return FALSE;
  int sign = segment->format == GST_FORMAT_TIME
                 ? gst_segment_to_stream_time_full(segment, GST_FORMAT_TIME, stamp, &magnitude)
                 : 1;
  *time = sign * (gint64)MIN(magnitude, G_MAXINT64 / 2);
  return sign != 0;
}

static gint64 time_of_next(const FlowFromMedia *self) {
  return self->next.time + (self->next.samples ? self->next.samples * GST_SECOND / self->format.audio.rate : 0);
}

static FlowMediaPlace place_buffer(FlowFromMedia *self, GstBuffer *buffer, gint64 rows) {
  FlowMediaPlace *next = &self->next;
  gint64 time = 0;
  if (find_stream_time(&self->segment, GST_BUFFER_PTS(buffer), &time) &&
      (!self->is_counting || GST_BUFFER_IS_DISCONT(buffer) || ABS(time - time_of_next(self)) > MOST_JITTER))
    *next = (FlowMediaPlace){next->row, next->frame, time, 0};
  FlowMediaPlace place = *next;
  next->row += rows;
  self->is_counting = !self->format.is_video;
  if (self->is_counting) {
    next->time += (place.samples + rows) / self->format.audio.rate * GST_SECOND;
    next->samples = (place.samples + rows) % self->format.audio.rate;
    return place;
  }
  const GstVideoInfo *video = &self->format.video;
  next->frame++;
  if (GST_BUFFER_DURATION_IS_VALID(buffer))
    next->time += (gint64)MIN(GST_BUFFER_DURATION(buffer), G_MAXINT64 / 4);
  else if (video->fps_n > 0)
    next->time += (gint64)gst_util_uint64_scale_int(GST_SECOND, video->fps_d, video->fps_n);
  return place;
}

static void observe(FlowElement *element, GstEvent *event) {
  FlowFromMedia *self = FLOW_FROM_MEDIA(element);
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    gst_event_copy_segment(event, &self->segment);
    self->is_counting = FALSE;
  }
}

/* Buffers */

static gboolean set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  FlowFromMedia *self = FLOW_FROM_MEDIA(element);
  self->next = (FlowMediaPlace){self->next.row, self->next.frame, time_of_next(self), 0};
  g_clear_pointer(&self->schema, flow_schema_unref);
  if (!flow_format_from_caps(&self->format, caps, error))
    return FALSE;
  self->is_counting = FALSE;
  FlowMediaLayout layout;
  flow_layout_from_format(&layout, &self->format);
  self->schema = flow_unpack_schema(&layout, self->format.audio.rate, flow_media_from_caps(caps));
  return flow_element_set_schema(element, self->schema, error);
}

static gboolean describes_memory(GType api) {
  return api == GST_AUDIO_META_API_TYPE || api == GST_PARENT_BUFFER_META_API_TYPE ||
         gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_MEMORY_STR));
}

/* Silence need not stay silent, so it loses its flag. */
static GstBuffer *copy_description(GstBuffer *buffer) {
  GstBuffer *model = gst_buffer_new();
  gst_buffer_copy_into(model, buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, (gsize)-1);
  GST_BUFFER_FLAG_UNSET(model, GST_BUFFER_FLAG_GAP);
  gpointer state = NULL;
  for (GstMeta *meta = gst_buffer_iterate_meta(buffer, &state); meta; meta = gst_buffer_iterate_meta(buffer, &state))
    if (meta->info->transform_func && !describes_memory(meta->info->api))
      meta->info->transform_func(model, meta, buffer, _gst_meta_transform_copy,
                                 &(GstMetaTransformCopy){FALSE, 0, (gsize)-1});
  return model;
}

static gboolean check_input(const FlowFromMedia *self, GstBuffer *buffer, GError **error) {
  if (!self->schema)
    return flow_fail(
        error, FLOW_ERROR_DATA,
        "The input is not raw video or audio. Put decodebin, rawvideoparse or rawaudioparse before this element.");
  if (self->format.is_video && self->segment.format != GST_FORMAT_TIME && !gst_buffer_get_video_meta(buffer) &&
      gst_buffer_get_size(buffer) != self->format.video.size)
    return flow_fail(
        error, FLOW_ERROR_DATA,
        "The input comes in pieces of %zu bytes, not in frames of %zu. Put rawvideoparse before this element.",
        gst_buffer_get_size(buffer), self->format.video.size);
  return TRUE;
}

static gboolean chain(FlowElement *element, GstBuffer *input, GError **error) {
  FlowFromMedia *self = FLOW_FROM_MEDIA(element);
  g_autoptr(GstBuffer) buffer = input;
  FlowMediaLayout layout;
  if (!check_input(self, buffer, error) || !flow_layout_from_buffer(&layout, &self->format, buffer, error))
    return FALSE;
  if (layout.rows == 0)
    return TRUE;
  if (!self->intake.stream && !(self->intake.stream = flow_placement_get_named_stream(&self->placement, error)))
    return FALSE;
  GPtrArray *planes = flow_intake_take(&self->intake, buffer, self->format.is_cuda, &layout, error);
  if (!planes)
    return FALSE;
  FlowBatch *batch = flow_unpack(self->schema, &layout, (FlowStorage **)planes->pdata,
                                 place_buffer(self, buffer, layout.rows), self->intake.stream);
  g_ptr_array_unref(planes);
  GstBuffer *model = copy_description(buffer);
  gst_clear_buffer(&buffer);
  return flow_element_push_batch(element, batch, model);
}

static gboolean drain(G_GNUC_UNUSED FlowElement *element, G_GNUC_UNUSED GError **error) {
  return TRUE;
}

/* Queries */

static gboolean propose_allocation(FlowFromMedia *self, GstQuery *query) {
  GstCaps *caps = NULL;
  gboolean needs_pool = FALSE;
  FlowMediaFormat format;
  gst_query_parse_allocation(query, &caps, &needs_pool);
  if (!caps || !gst_caps_is_fixed(caps) || !flow_format_from_caps(&format, caps, NULL) || !format.is_video)
    return FALSE;
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  if (!needs_pool || format.is_cuda || format.video.size > G_MAXUINT)
    return TRUE;
  const FlowStream *stream = flow_placement_get_named_stream(&self->placement, NULL);
  if (!stream || stream->device->is_host)
    return TRUE;
  g_autoptr(GstBufferPool) pool = flow_frame_pool_new_for_video(stream->device);
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, (guint)format.video.size, 0, 0);
  if (gst_buffer_pool_set_config(pool, config))
    gst_query_add_allocation_pool(query, pool, (guint)format.video.size, 0, 0);
  return TRUE;
}

static gboolean offer_host_caps(GstQuery *query) {
  GstCaps *filter = NULL;
  gst_query_parse_caps(query, &filter);
  g_autoptr(GstCaps) all = gst_caps_from_string(FLOW_HOST_MEDIA_CAPS);
  g_autoptr(GstCaps) caps = filter ? gst_caps_intersect_full(filter, all, GST_CAPS_INTERSECT_FIRST) : gst_caps_ref(all);
  gst_query_set_caps_result(query, caps);
  return TRUE;
}

/* Neighbours ask for a context before this element has started, and so before its settings are latched. */
static gboolean share_context(GstObject *element, GstQuery *query) {
  g_autofree char *device = NULL;
  g_object_get(element, "device", &device, NULL);
  return flow_cuda_bridge_answer(GST_ELEMENT(element), query, device);
}

static gboolean answer(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && share_context(parent, query))
    return TRUE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
    return propose_allocation(FLOW_FROM_MEDIA(parent), query);
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS && GST_PAD_IS_SINK(pad) && !flow_cuda_bridge_exists())
    return offer_host_caps(query);
  return gst_pad_query_default(pad, parent, query);
}

/* Life cycle */

static void prepare(FlowElement *element) {
  flow_placement_prepare(&FLOW_FROM_MEDIA(element)->placement);
}

static gboolean reset(FlowElement *element, G_GNUC_UNUSED GError **error) {
  FlowFromMedia *self = FLOW_FROM_MEDIA(element);
  gst_segment_init(&self->segment, GST_FORMAT_TIME);
  self->next = (FlowMediaPlace){0};
  self->is_counting = FALSE;
  return TRUE;
}

static gboolean start(FlowElement *element, GError **error) {
  return reset(element, error) && flow_devices_check_name(flow_setting_text(element, "device"), error);
}

static void stop(FlowElement *element) {
  FlowFromMedia *self = FLOW_FROM_MEDIA(element);
  flow_intake_clear(&self->intake);
  flow_placement_reset(&self->placement);
  g_clear_pointer(&self->schema, flow_schema_unref);
}

static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_from_media_parent_class)->constructed(object);
  flow_pad_set_query_handler(flow_element_get_sink_pad(FLOW_ELEMENT(object)), answer);
  flow_pad_set_query_handler(flow_element_get_source_pad(FLOW_ELEMENT(object)), answer);
}

static void flow_from_media_class_init(FlowFromMediaClass *klass) {
  flow_class_describe(klass, "Dataflow from media", "Filter/Converter/Dataflow",
                      "Makes a row of each pixel of raw video (r, g, b, a; y, u, v; or gray), or of each sample of "
                      "raw audio (ch0, ch1...)",
                      "gst-launch-1.0 -q videotestsrc num-buffers=3 ! video/x-raw,format=RGB ! flowfrommedia "
                      "! flowreduce expr=\"red = avg(r)\" ! flowprint");
  G_OBJECT_CLASS(klass)->constructed = constructed;
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->prepare = prepare;
  element_class->start = start;
  element_class->stop = stop;
  element_class->reset = reset;
  element_class->set_caps = set_caps;
  element_class->observe = observe;
  element_class->chain = chain;
  element_class->drain = drain;
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CUDA_CAPS "; " FLOW_HOST_MEDIA_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_maker_device(klass);
}

static void flow_from_media_init(FlowFromMedia *self) {
  self->placement.element = GST_ELEMENT(self);
}
