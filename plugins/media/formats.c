#include "plugins/media/formats.h"

#include "common/types/error.h"
#include "kernels/operators/frames/frame.h"

gboolean flow_format_from_caps(FlowMediaFormat *format, const GstCaps *caps, GError **error) {
  *format = (FlowMediaFormat){.is_video = gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw"),
                              .is_cuda = gst_caps_features_contains(gst_caps_get_features(caps, 0), FLOW_CUDA_MEMORY)};
  if (format->is_video ? gst_video_info_from_caps(&format->video, caps)
                       : gst_audio_info_from_caps(&format->audio, caps))
    return !format->is_video || flow_frame_check(format->video.width, format->video.height, error);
  g_autofree char *text = gst_caps_to_string(caps);
  return flow_fail(error, FLOW_ERROR_DATA, "These caps do not describe raw video or audio in full: %s.", text);
}

const char *flow_media_from_caps(const GstCaps *caps) {
  g_autoptr(GstCaps) rest = gst_caps_copy(caps);
  gst_structure_remove_fields(gst_caps_get_structure(rest, 0), "width", "height", "rate", NULL);
  g_autofree char *text = gst_caps_to_string(rest);
  return g_intern_string(text);
}

const char *flow_video_channel_name(const GstVideoFormatInfo *format, guint channel) {
  static const char *const rgb[] = {"r", "g", "b", "a"};
  static const char *const yuv[] = {"y", "u", "v", "a"};
  if (channel >= format->n_components)
    return NULL;
  return GST_VIDEO_FORMAT_INFO_IS_GRAY(format) ? "gray" : (GST_VIDEO_FORMAT_INFO_IS_RGB(format) ? rgb : yuv)[channel];
}

const char *flow_audio_channel_name(guint channel) {
  char name[16];
  g_snprintf(name, sizeof name, "ch%u", channel);
  return g_intern_string(name);
}

static void lay_out_video(FlowMediaLayout *layout, const GstVideoInfo *info, const gsize *offsets,
                          const gint *pitches) {
  const GstVideoFormatInfo *format = info->finfo;
  layout->width = info->width;
  layout->height = info->height;
  layout->rows = (gint64)info->width * info->height;
  layout->is_interlaced = FALSE;
  layout->n_channels = format->n_components;
  for (guint i = 0; i < format->n_components; i++) {
    guint plane = format->plane[i];
    gboolean is_wide = format->depth[i] > 8;
    /* GStreamer gives P010's v an offset of one sample, where all others are in bytes. */
    guint offset = is_wide ? GST_ROUND_UP_2(format->poffset[i]) : format->poffset[i];
    layout->channels[i] = (FlowChannel){flow_video_channel_name(format, i),
                                        is_wide ? FLOW_TYPE_U16 : FLOW_TYPE_U8,
                                        format->depth[i],
                                        is_wide && !GST_VIDEO_FORMAT_INFO_IS_LE(format),
                                        plane,
                                        {(gint64)MIN(offsets[plane], G_MAXINT64 / 2) + offset, format->pixel_stride[i],
                                         pitches[plane], format->w_sub[i], format->h_sub[i], format->shift[i]}};
  }
  if (GST_VIDEO_FORMAT_INFO_IS_RGB(format) && format->n_components == 3 && format->pixel_stride[0] == 4) {
    FlowChannel *spare = &layout->channels[layout->n_channels++];
    *spare = layout->channels[1];
    spare->name = NULL;
    /* Green lies between the other two. */
    spare->stroke.offset += format->poffset[1] == 1 ? 2 : -2;
  }
}

/* `offsets` may be NULL. */
static void lay_out_audio(FlowMediaLayout *layout, const GstAudioInfo *info, gint64 samples, const gsize *offsets) {
  gint64 size = GST_AUDIO_INFO_BPS(info);
  FlowType type = size == 2                       ? FLOW_TYPE_I16
                  : size == 8                     ? FLOW_TYPE_F64
                  : GST_AUDIO_INFO_IS_FLOAT(info) ? FLOW_TYPE_F32
                                                  : FLOW_TYPE_I32;
  gboolean is_planar = info->layout == GST_AUDIO_LAYOUT_NON_INTERLEAVED;
  layout->width = layout->height = 0;
  layout->rows = samples;
  layout->is_interlaced = FALSE;
  layout->n_channels = (guint)info->channels;
  for (guint i = 0; i < layout->n_channels; i++) {
    gint64 offset = offsets ? (gint64)MIN(offsets[i], G_MAXINT64 / 2) : i * size * (is_planar ? samples : 1);
    layout->channels[i] = (FlowChannel){flow_audio_channel_name(i), type, .plane = is_planar ? i : 0,
                                        .stroke = {.offset = offset, .stride = is_planar ? size : info->bpf}};
  }
}

void flow_layout_from_format(FlowMediaLayout *layout, const FlowMediaFormat *format) {
  if (format->is_video)
    lay_out_video(layout, &format->video, format->video.offset, format->video.stride);
  else
    lay_out_audio(layout, &format->audio, 0, NULL);
}

static gboolean lay_out_frame(FlowMediaLayout *layout, const FlowMediaFormat *format, GstBuffer *buffer,
                              GError **error) {
  const GstVideoInfo *info = &format->video;
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  if (!meta) {
    const FlowCudaBridge *bridge = format->is_cuda ? flow_cuda_bridge_get() : NULL;
    const GstVideoInfo *own = bridge ? bridge->get_info(gst_buffer_peek_memory(buffer, 0)) : NULL;
    lay_out_video(layout, info, (own ? own : info)->offset, (own ? own : info)->stride);
    return TRUE;
  }
  if (meta->format != GST_VIDEO_INFO_FORMAT(info) || meta->width < (guint)info->width ||
      meta->height < (guint)info->height)
    return flow_fail(error, FLOW_ERROR_DATA, "A frame is %s of %u by %u, but its caps are for %s of %d by %d.",
                     gst_video_format_to_string(meta->format), meta->width, meta->height, GST_VIDEO_INFO_NAME(info),
                     info->width, info->height);
  lay_out_video(layout, info, meta->offset, meta->stride);
  return TRUE;
}

static gboolean lay_out_samples(FlowMediaLayout *layout, const GstAudioInfo *info, GstBuffer *buffer, GError **error) {
  const GstAudioMeta *meta = gst_buffer_get_audio_meta(buffer);
  gsize size = gst_buffer_get_size(buffer);
  if (meta && (meta->info.finfo != info->finfo || meta->info.channels != info->channels ||
               meta->info.layout != info->layout || meta->samples > size))
    return flow_fail(error, FLOW_ERROR_DATA, "A buffer's GstAudioMeta does not match its caps or its size.");
  if (!meta && size % (gsize)info->bpf != 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "A buffer of %zu bytes ends within a sample, which has %d. Put rawaudioparse before this element.",
                     size, info->bpf);
  lay_out_audio(layout, info, (gint64)(meta ? meta->samples : size / (gsize)info->bpf), meta ? meta->offsets : NULL);
  return TRUE;
}

static gboolean check_size(const FlowMediaLayout *layout, gint64 size, GError **error) {
  for (guint i = 0; layout->rows > 0 && i < layout->n_channels; i++) {
    FlowByteRange span = flow_channel_span(layout, &layout->channels[i]);
    if (span.begin < 0 || span.end > size)
      return flow_fail(error, FLOW_ERROR_DATA,
                       "A buffer of %" G_GINT64_FORMAT
                       " bytes is too small for its caps and metas, which need the bytes "
                       "from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT ".",
                       size, span.begin, span.end);
  }
  return TRUE;
}

/* At other heights, producers disagree on whether the second field has a last line of chroma. */
static gboolean has_chroma_by_field(const GstVideoInfo *info, GstBuffer *buffer) {
  return info->finfo->h_sub[GST_VIDEO_COMP_U] > 0 && info->height % 4 == 0 &&
         (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
          (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
           GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)));
}

gboolean flow_layout_from_buffer(FlowMediaLayout *layout, const FlowMediaFormat *format, GstBuffer *buffer,
                                 GError **error) {
  if (!(format->is_video ? lay_out_frame(layout, format, buffer, error)
                         : lay_out_samples(layout, &format->audio, buffer, error)))
    return FALSE;
  layout->is_interlaced = format->is_video && has_chroma_by_field(&format->video, buffer);
  return check_size(layout, (gint64)gst_buffer_get_size(buffer), error);
}
