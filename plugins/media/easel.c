#include "plugins/media/easel.h"

#include "common/types/error.h"
#include "kernels/operators/devices.h"
#include "plugins/media/frame-pool.h"

FlowEasel *flow_easel_new(const FlowSchema *schema, GstCaps *caps, GError **error) {
  g_autoptr(FlowEasel) easel = g_new0(FlowEasel, 1);
  easel->caps = gst_caps_ref(caps);
  if (!flow_format_from_caps(&easel->format, caps, error))
    return NULL;
  FlowMediaLayout layout;
  flow_layout_from_format(&layout, &easel->format);
  easel->packer = flow_packer_new(schema, &layout, error);
  return easel->packer ? g_steal_pointer(&easel) : NULL;
}

void flow_easel_free(FlowEasel *easel) {
  flow_frame_pool_clear(&easel->pool);
  g_clear_pointer(&easel->packer, flow_packer_free);
  gst_caps_unref(easel->caps);
  g_free(easel);
}

static gboolean make_pool(FlowEasel *easel, FlowDevice *device, GError **error) {
  gsize size = easel->format.video.size;
  flow_frame_pool_clear(&easel->pool);
  easel->device = device;
  if (size > G_MAXUINT)
    return TRUE;
  if (!easel->format.is_cuda) {
    easel->pool = flow_frame_pool_new(device, (guint)size);
    return TRUE;
  }
  FlowDevice *gpu = device->is_host ? flow_devices_open("cuda", NULL, error) : device;
  const FlowCudaBridge *bridge = flow_cuda_bridge_get();
  easel->pool = gpu && bridge ? bridge->new_pool(gpu, easel->caps, (guint)size) : NULL;
  if (easel->pool)
    gst_buffer_pool_set_active(easel->pool, TRUE);
  return gpu != NULL;
}

static GstBuffer *new_frame(FlowEasel *easel, FlowDevice *device, GError **error) {
  GstBuffer *buffer = NULL;
  if (easel->device != device && !make_pool(easel, device, error))
    return NULL;
  if (!easel->pool || gst_buffer_pool_acquire_buffer(easel->pool, &buffer, NULL) != GST_FLOW_OK)
    flow_fail(error, FLOW_ERROR_MEMORY, "Could not allocate a frame of %d by %d in %s memory.",
              easel->format.video.width, easel->format.video.height, easel->format.is_cuda ? "CUDA" : "system");
  return buffer;
}

static GstBuffer *new_samples(const GstAudioInfo *info, gsize samples) {
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, samples * (gsize)info->bpf, NULL);
  if (info->layout == GST_AUDIO_LAYOUT_NON_INTERLEAVED)
    gst_buffer_add_audio_meta(buffer, info, samples, NULL);
  return buffer;
}

GstBuffer *flow_easel_paint(FlowEasel *easel, const FlowBatch *batch, GstBuffer *stamp, FlowStream *stream,
                            GError **error) {
  FlowDevice *device = stream->device;
  g_autoptr(GstBuffer) buffer = easel->format.is_video ? new_frame(easel, device, error)
                                                       : new_samples(&easel->format.audio, (gsize)batch->view.rows);
  if (!buffer)
    return NULL;
  gst_buffer_copy_into(buffer, stamp, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
  FlowMediaLayout layout;
  if (!flow_layout_from_buffer(&layout, &easel->format, buffer, error))
    return NULL;
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  GstMapInfo map;
  FlowForeignMemory mapped = {0};
  if (!(easel->format.is_cuda && !device->is_host
            ? flow_cuda_bridge_get()->map(memory, GST_MAP_WRITE, device, &map, &mapped)
            : gst_memory_map(memory, &map, GST_MAP_WRITE))) {
    flow_fail(error, FLOW_ERROR_WRITE, "The memory of an output buffer cannot be written.");
    return NULL;
  }
  mapped.data = map.data;
  mapped.size = map.size;
  gboolean is_painted = flow_packer_paint(easel->packer, batch, &layout, mapped, stream, error);
  gst_memory_unmap(memory, &map);
  return is_painted ? g_steal_pointer(&buffer) : NULL;
}
