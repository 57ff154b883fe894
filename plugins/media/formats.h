/* The formats of raw video and audio that the elements take and give, and their layouts. */
#pragma once

#include <gst/audio/audio.h>

#include "kernels/operators/media/layout.h"
#include "plugins/base/cuda-bridge.h"

G_BEGIN_DECLS

/* Within each family, the first is preferred. libgstcuda has a layout for only some. */
#define FLOW_CUDA_FORMATS                                                                                              \
  "RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, RGB, BGR, Y444, I420, YV12, NV12, NV21, Y42B, YUY2, P010_10LE, I420_10LE"
#define FLOW_VIDEO_FORMATS "{ " FLOW_CUDA_FORMATS ", xRGB, xBGR, GRAY8, GRAY16_LE, GRAY16_BE }"
#define FLOW_AUDIO_FORMATS "{ F32LE, F64LE, S32LE, S16LE }"
#define FLOW_AUDIO_LAYOUTS "{ interleaved, non-interleaved }"

#define FLOW_VIDEO_CAPS GST_VIDEO_CAPS_MAKE(FLOW_VIDEO_FORMATS)
#define FLOW_AUDIO_CAPS                                                                                                \
  "audio/x-raw, format = (string) " FLOW_AUDIO_FORMATS ", layout = (string) " FLOW_AUDIO_LAYOUTS                       \
  ", rate = " GST_AUDIO_RATE_RANGE ", channels = (int) [ 1, 64 ]"
#define FLOW_HOST_MEDIA_CAPS FLOW_VIDEO_CAPS "; " FLOW_AUDIO_CAPS
#define FLOW_CUDA_CAPS GST_VIDEO_CAPS_MAKE_WITH_FEATURES(FLOW_CUDA_MEMORY, "{ " FLOW_CUDA_FORMATS " }")

typedef struct {
  gboolean is_video, is_cuda;
  GstVideoInfo video;
  GstAudioInfo audio;
} FlowMediaFormat;

gboolean flow_format_from_caps(FlowMediaFormat *format, const GstCaps *caps, GError **error);
/* The caps as a schema's `media`. */
const char *flow_media_from_caps(const GstCaps *caps);

/* NULL after the last. */
const char *flow_video_channel_name(const GstVideoFormatInfo *format, guint channel);
const char *flow_audio_channel_name(guint channel);

/* In these, offsets count from the start of the buffer, and a channel's `plane` is the format's. */

/* With no metas, and for audio no samples. */
void flow_layout_from_format(FlowMediaLayout *layout, const FlowMediaFormat *format);
/* Fails if the buffer's metas disagree with the format, or if the buffer is too small. */
gboolean flow_layout_from_buffer(FlowMediaLayout *layout, const FlowMediaFormat *format, GstBuffer *buffer,
                                 GError **error);

G_END_DECLS
