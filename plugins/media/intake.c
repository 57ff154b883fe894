#include "plugins/media/intake.h"

#include "common/types/error.h"
#include "kernels/cpu/copy.h"
#include "plugins/media/frame-pool.h"

enum {
  LEAST_STAGED_BYTES = 2 << 20,
  /* So many buffers may wait for the GPU before the source does. Each makes upstream's pool one larger, and pinning is
   * slow; but a kernel on a frame is over sooner than the thread that gives it back wakes. */
  MOST_PINNED_AHEAD = 2,
  MOST_CUDA_AHEAD = 8,
};

typedef struct {
  GstBuffer *buffer; /* held so that a pool does not hand its memory out again */
  GstMemory *memory;
  GstMapInfo map;
} Mapping;

static void free_mapping(gpointer data) {
  g_autofree Mapping *mapping = data;
  if (mapping->map.memory)
    gst_memory_unmap(mapping->memory, &mapping->map);
  g_clear_pointer(&mapping->memory, gst_memory_unref);
  gst_buffer_unref(mapping->buffer);
}

/* Several memories are merged, by a copy unless they lie end to end. */
static Mapping *new_mapping(GstBuffer *buffer, guint first, guint count) {
  Mapping mapping = {gst_buffer_ref(buffer), gst_buffer_get_memory_range(buffer, first, (gint)count),
                     GST_MAP_INFO_INIT};
  return g_memdup2(&mapping, sizeof mapping);
}

static FlowStorage *refuse(Mapping *mapping, GError **error) {
  mapping->map.memory = NULL;
  free_mapping(mapping);
  flow_fail(error, FLOW_ERROR_READ, "The memory of an input buffer cannot be read.");
  return NULL;
}

static FlowStorage *lend(FlowIntake *intake, Mapping *mapping, FlowForeignMemory memory, GError **error) {
  const FlowLendingMethods *lending = flow_device_lending(intake->stream->device);
  return lending->borrow(intake->stream, &memory, free_mapping, mapping, error);
}

static FlowStorage *upload(FlowIntake *intake, const guint8 *data, gsize size, GError **error) {
  FlowStream *stream = intake->stream;
  if (size >= LEAST_STAGED_BYTES && size <= G_MAXUINT && size > intake->staging_size) {
    flow_frame_pool_clear(&intake->staging);
    intake->staging = flow_frame_pool_new(stream->device, (guint)size);
    intake->staging_size = size;
  }
  g_autoptr(GstBuffer) staged = NULL;
  if (size < LEAST_STAGED_BYTES || size > intake->staging_size || !intake->staging ||
      gst_buffer_pool_acquire_buffer(intake->staging, &staged, NULL) != GST_FLOW_OK ||
      !flow_memory_is_pinned(gst_buffer_peek_memory(staged, 0)))
    return flow_stream_backend(stream)->upload(stream, data, size, error);
  Mapping *mapping = new_mapping(staged, 0, 1);
  if (!gst_memory_map(mapping->memory, &mapping->map, GST_MAP_READWRITE))
    return refuse(mapping, error);
  FlowForeignMemory memory = {mapping->map.data, size, .contents = data, .fill = flow_copy_in_stages};
  return lend(intake, mapping, memory, error);
}

static FlowStorage *take_span(FlowIntake *intake, GstBuffer *buffer, const FlowCudaBridge *bridge, FlowByteRange span,
                              GError **error) {
  FlowDevice *device = intake->stream->device;
  gsize size = (gsize)(span.end - span.begin);
  guint first = 0;
  guint count = 0;
  gsize skip = 0;
  gst_buffer_find_memory(buffer, (gsize)span.begin, size, &first, &count, &skip);
  Mapping *mapping = new_mapping(buffer, first, count);
  FlowForeignMemory memory = {0};
  gboolean is_on_gpu = bridge && bridge->get_info(mapping->memory);
  if (!mapping->memory || !(is_on_gpu ? bridge->map(mapping->memory, GST_MAP_READ, device, &mapping->map, &memory)
                                      : gst_memory_map(mapping->memory, &mapping->map, GST_MAP_READ)))
    return refuse(mapping, error);
  memory.data = mapping->map.data + skip;
  memory.size = size;
  if (device->is_host)
    return flow_storage_wrap_host(memory.data, size, free_mapping, mapping);
  if (is_on_gpu || flow_memory_is_pinned(mapping->memory))
    return lend(intake, mapping, memory, error);
  FlowStorage *storage = upload(intake, memory.data, size, error);
  free_mapping(mapping);
  return storage;
}

/* The planes of a buffer with one memory become one. Returns their number. */
static guint find_spans(GstBuffer *buffer, FlowMediaLayout *layout, FlowByteRange *spans) {
  gint64 size = (gint64)gst_buffer_get_size(buffer);
  guint count = 0;
  for (FlowChannel *channel = layout->channels; channel < layout->channels + layout->n_channels; channel++) {
    FlowByteRange own = flow_channel_span(layout, channel);
    channel->plane = gst_buffer_n_memory(buffer) > 1 ? channel->plane : 0;
    for (; count <= channel->plane; count++)
      spans[count] = (FlowByteRange){size, 0};
    FlowByteRange *span = &spans[channel->plane];
    *span = (FlowByteRange){MIN(span->begin, own.begin), MAX(span->end, own.end)};
  }
  return count;
}

GPtrArray *flow_intake_take(FlowIntake *intake, GstBuffer *buffer, gboolean is_cuda, FlowMediaLayout *layout,
                            GError **error) {
  FlowByteRange spans[FLOW_MOST_CHANNELS];
  guint count = find_spans(buffer, layout, spans);
  FlowDevice *device = intake->stream->device;
  const FlowCudaBridge *bridge = is_cuda && !device->is_host ? flow_cuda_bridge_get() : NULL;
  if (!device->is_host)
    flow_device_lending(device)->settle(intake->stream, count * (bridge ? MOST_CUDA_AHEAD : MOST_PINNED_AHEAD));
  g_autoptr(GPtrArray) planes = g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref);
  for (guint plane = 0; plane < count; plane++) {
    FlowStorage *storage = take_span(intake, buffer, bridge, spans[plane], error);
    if (!storage)
      return NULL;
    g_ptr_array_add(planes, storage);
  }
  for (FlowChannel *channel = layout->channels; channel < layout->channels + layout->n_channels; channel++)
    channel->stroke.offset -= spans[channel->plane].begin;
  return g_steal_pointer(&planes);
}

void flow_intake_clear(FlowIntake *intake) {
  if (intake->stream && !intake->stream->device->is_host)
    flow_device_lending(intake->stream->device)->settle(intake->stream, 0);
  flow_frame_pool_clear(&intake->staging);
  *intake = (FlowIntake){0};
}
