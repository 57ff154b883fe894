#include "plugins/media/offer.h"

#include "common/types/error.h"

enum { USUAL_FRAME_RATE = 30, USUAL_SAMPLE_RATE = 48000 };

typedef struct {
  const FlowSchema *schema;
  const GstStructure *origin; /* the media's caps, or NULL */
  gboolean prefers_cuda, allows_cuda;
  GstCaps *caps;
} Offer;

static gboolean has_origin(const Offer *offer, const char *name) {
  return offer->origin && gst_structure_has_name(offer->origin, name);
}

static GstStructure *start_from_origin(const Offer *offer, const char *name) {
  return has_origin(offer, name) ? gst_structure_copy(offer->origin) : gst_structure_new_empty(name);
}

/* Video */

static const GstVideoFormatInfo *find_format(const char *name) {
  return name ? gst_video_format_get_info(gst_video_format_from_string(name)) : NULL;
}

static gboolean are_akin(const GstVideoFormatInfo *a, const GstVideoFormatInfo *b) {
  return b && g_strcmp0(flow_video_channel_name(a, 0), flow_video_channel_name(b, 0)) == 0;
}

static gboolean has_columns(const FlowSchema *schema, const GstVideoFormatInfo *format) {
  for (guint i = 0; i < MIN(format->n_components, 3); i++)
    if (flow_schema_find(schema, flow_video_channel_name(format, i)) < 0)
      return FALSE;
  return TRUE;
}

/* Asked for another format, libgstcuda 1.22 aborts. It leaves out the last line of chroma if NV21 has an odd height. */
static gboolean fits_cuda_memory(const GstVideoFormatInfo *format, gint height) {
  g_auto(GStrv) names = g_strsplit(FLOW_CUDA_FORMATS, ", ", 0);
  return g_strv_contains((const char *const *)names, format->name) &&
         (format->format != GST_VIDEO_FORMAT_NV21 || height % 2 == 0);
}

static void add_video_format(Offer *offer, const GstVideoFormatInfo *format, const GstVideoFormatInfo *original) {
  GstStructure *structure = start_from_origin(offer, "video/x-raw");
  gst_structure_set(structure, "format", G_TYPE_STRING, format->name, "width", G_TYPE_INT, offer->schema->width,
                    "height", G_TYPE_INT, offer->schema->height, NULL);
  if (!gst_structure_has_field(structure, "framerate"))
    gst_structure_set(structure, "framerate", GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT, 1, NULL);
  if (!are_akin(format, original))
    gst_structure_remove_field(structure, "colorimetry");
  if (format != original)
    gst_structure_remove_field(structure, "chroma-site");
  for (guint turn = 0; turn < 2; turn++) {
    gboolean is_cuda = offer->prefers_cuda == (turn == 0);
    if (!is_cuda || (offer->allows_cuda && fits_cuda_memory(format, offer->schema->height)))
      gst_caps_append_structure_full(offer->caps, gst_structure_copy(structure),
                                     is_cuda ? gst_caps_features_from_string(FLOW_CUDA_MEMORY) : NULL);
  }
  gst_structure_free(structure);
}

/* Lower is better, and a negative rank is not offered. Values are never scaled, so the input's channels keep their
 * depth. Others get more than 8 bits first if they are u16s. */
static gint rank_video_format(const FlowSchema *schema, const GstVideoFormatInfo *format,
                              const GstVideoFormatInfo *original) {
  if (!has_columns(schema, format))
    return -1;
  if (are_akin(format, original))
    return format == original ? 0 : format->depth[0] == original->depth[0] ? 1 : -1;
  FlowType type = schema->fields[flow_schema_find(schema, flow_video_channel_name(format, 0))].type;
  return (format->depth[0] > 8) == (type == FLOW_TYPE_U16) ? 2 : 3;
}

static void add_video(Offer *offer) {
  const GstVideoFormatInfo *original =
      has_origin(offer, "video/x-raw") ? find_format(gst_structure_get_string(offer->origin, "format")) : NULL;
  g_autoptr(GstCaps) all = gst_caps_from_string(FLOW_VIDEO_CAPS);
  const GValue *names = gst_structure_get_value(gst_caps_get_structure(all, 0), "format");
  for (gint rank = 0; rank < 4; rank++)
    for (guint i = 0; i < gst_value_list_get_size(names); i++) {
      const GstVideoFormatInfo *format = find_format(g_value_get_string(gst_value_list_get_value(names, i)));
      if (rank_video_format(offer->schema, format, original) == rank)
        add_video_format(offer, format, original);
    }
}

/* Audio */

static gint count_channels(const FlowSchema *schema) {
  guint count = 0;
  while (flow_schema_find(schema, flow_audio_channel_name(count)) >= 0)
    count++;
  return (gint)count;
}

static void add_audio(Offer *offer, gint channels) {
  GstStructure *structure = start_from_origin(offer, "audio/x-raw");
  gint before = 0;
  if (!gst_structure_get_int(structure, "channels", &before) || before != channels) {
    gst_structure_remove_field(structure, "channel-mask");
    if (channels > 1)
      gst_structure_set(structure, "channel-mask", GST_TYPE_BITMASK, gst_audio_channel_get_fallback_mask(channels),
                        NULL);
  }
  gst_structure_set(structure, "channels", G_TYPE_INT, channels, NULL);
  if (offer->schema->sample_rate)
    gst_structure_set(structure, "rate", G_TYPE_INT, offer->schema->sample_rate, NULL);

  g_autoptr(GstCaps) wanted = gst_caps_new_full(gst_structure_copy(structure), NULL);
  gst_structure_remove_field(structure, "format");
  gst_caps_append_structure(wanted, gst_structure_copy(structure));
  gst_structure_remove_field(structure, "layout");
  gst_caps_append_structure(wanted, structure);
  g_autoptr(GstCaps) all = gst_caps_from_string(FLOW_AUDIO_CAPS);
  gst_caps_append(offer->caps, gst_caps_intersect_full(wanted, all, GST_CAPS_INTERSECT_FIRST));
}

/* The choice */

static gboolean explain_nothing(const FlowSchema *schema, gint channels, GError **error) {
  if (channels > FLOW_MOST_CHANNELS)
    return flow_fail(error, FLOW_ERROR_DATA, "Audio can have %d channels, and this has %d.", FLOW_MOST_CHANNELS,
                     channels);
  for (const char *const *name = (const char *[]){"RGB", "Y444", "GRAY8", NULL}; *name; name++)
    if (!schema->width && has_columns(schema, find_format(*name)))
      return flow_fail(error, FLOW_ERROR_DATA, "Video needs framed data. " FLOW_FRAMING_ADVICE);
  g_autofree char *columns = flow_schema_to_string(schema);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "Video needs the columns r, g and b; y, u and v; or gray. Audio needs ch0, ch1 and so on. Make them "
                   "with flowmap from these: %s.",
                   columns);
}

static gboolean explain_refusal(const GstCaps *offered, const GstCaps *accepted, GError **error) {
  g_autoptr(GstCaps) first = gst_caps_copy_nth(offered, 0);
  g_autofree char *text = gst_caps_to_string(first);
  gst_caps_set_features(first, 0, gst_caps_features_from_string(FLOW_CUDA_MEMORY));
  if (gst_caps_can_intersect(first, accepted))
    return flow_fail(error, FLOW_ERROR_DATA, "The elements downstream want CUDAMemory, but %s. This is %s.",
                     flow_cuda_bridge_exists() ? "GStreamer cannot keep the format there"
                                               : "the plugin dataflowcuda is not installed",
                     text);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "The elements downstream do not accept %s, or any format like it. Put %s after this element.", text,
                   g_str_has_prefix(text, "video") ? "videoconvert and videoscale" : "audioconvert and audioresample");
}

static GstCaps *fixate(GstCaps *caps) {
  caps = gst_caps_make_writable(gst_caps_truncate(caps));
  GstStructure *structure = gst_caps_get_structure(caps, 0);
  if (gst_structure_has_field(structure, "rate"))
    gst_structure_fixate_field_nearest_int(structure, "rate", USUAL_SAMPLE_RATE);
  if (gst_structure_has_field(structure, "framerate"))
    gst_structure_fixate_field_nearest_fraction(structure, "framerate", USUAL_FRAME_RATE, 1);
  if (gst_structure_has_field(structure, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(structure, "pixel-aspect-ratio", 1, 1);
  return gst_caps_fixate(caps);
}

GstCaps *flow_offer_choose(GstPad *pad, const FlowSchema *schema, GError **error) {
  g_autoptr(GstCaps) origin = schema->media ? gst_caps_from_string(schema->media) : NULL;
  g_autoptr(GstCaps) accepted = gst_pad_peer_query_caps(pad, NULL);
  g_autoptr(GstCaps) offered = gst_caps_new_empty();
  /* A sink that takes anything, such as filesink, would take a GPU's padding for pixels. */
  Offer offer = {schema, .allows_cuda = !gst_caps_is_any(accepted) && flow_cuda_bridge_exists(), .caps = offered};
  if (origin && gst_caps_get_size(origin) == 1) {
    offer.origin = gst_caps_get_structure(origin, 0);
    offer.prefers_cuda = gst_caps_features_contains(gst_caps_get_features(origin, 0), FLOW_CUDA_MEMORY);
  }
  gint channels = count_channels(schema);
  if (schema->width)
    add_video(&offer);
  if (channels > 0)
    add_audio(&offer, channels);
  if (gst_caps_is_empty(offered)) {
    explain_nothing(schema, channels, error);
    return NULL;
  }
  /* One at a time, since an intersection of two lists takes turns between them. */
  for (guint i = 0; i < gst_caps_get_size(offered); i++) {
    g_autoptr(GstCaps) candidate = gst_caps_copy_nth(offered, i);
    if (gst_caps_can_intersect(candidate, accepted))
      return fixate(gst_caps_intersect_full(candidate, accepted, GST_CAPS_INTERSECT_FIRST));
  }
  explain_refusal(offered, accepted, error);
  return NULL;
}
