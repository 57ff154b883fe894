#include "plugins/media/frame-pool.h"

#include <gst/video/video.h>

#include "common/batch/lending.h"

enum { LEAST_ALIGNMENT_MASK = 63 };

#define PINNED g_quark_from_static_string("flow-pinned")

G_DECLARE_FINAL_TYPE(FlowFrameAllocator, flow_frame_allocator, FLOW, FRAME_ALLOCATOR, GstAllocator)

struct _FlowFrameAllocator {
  GstAllocator parent;
  FlowDevice *device;
};

G_DEFINE_FINAL_TYPE(FlowFrameAllocator, flow_frame_allocator, GST_TYPE_ALLOCATOR)

typedef struct {
  FlowDevice *pinner; /* NULL if the memory is not pinned */
  guint8 *data;
} Block;

static void free_block(gpointer data) {
  g_autofree Block *block = data;
  if (block->pinner)
    flow_device_lending(block->pinner)->unpin(block->pinner, block->data);
  else
    g_free(block->data);
}

/* Where no more can be pinned, plain memory is only slower. */
static GstMemory *allocate(GstAllocator *allocator, gsize size, GstAllocationParams *params) {
  FlowDevice *device = FLOW_FRAME_ALLOCATOR(allocator)->device;
  gsize mask = params->align | LEAST_ALIGNMENT_MASK;
  gsize whole = params->prefix + size + params->padding;
  Block block = {device, device->is_host ? NULL : flow_device_lending(device)->pin(device, whole + mask)};
  if (block.data)
    memset(block.data, 0, whole + mask);
  else
    block = (Block){NULL, g_try_malloc0(whole + mask)};
  if (!block.data)
    return NULL;
  GstMemory *memory = gst_memory_new_wrapped(params->flags, block.data + (-(guintptr)block.data & mask), whole,
                                             params->prefix, size, g_memdup2(&block, sizeof block), free_block);
  gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), PINNED, block.pinner, NULL);
  return memory;
}

static void flow_frame_allocator_class_init(FlowFrameAllocatorClass *klass) {
  GST_ALLOCATOR_CLASS(klass)->alloc = allocate;
}

static void flow_frame_allocator_init(G_GNUC_UNUSED FlowFrameAllocator *self) {}

static void set_allocator(GstStructure *config, FlowDevice *device) {
  g_autoptr(FlowFrameAllocator) allocator = gst_object_ref_sink(g_object_new(flow_frame_allocator_get_type(), NULL));
  allocator->device = device;
  GstAllocationParams params;
  gst_buffer_pool_config_get_allocator(config, NULL, &params);
  gst_buffer_pool_config_set_allocator(config, GST_ALLOCATOR(allocator), &params);
}

gboolean flow_memory_is_pinned(GstMemory *memory) {
  return gst_mini_object_get_qdata(GST_MINI_OBJECT(memory->parent ? memory->parent : memory), PINNED) != NULL;
}

GstBufferPool *flow_frame_pool_new(FlowDevice *device, guint size) {
  g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, NULL, size, 0, 0);
  set_allocator(config, device);
  return gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE) ? g_steal_pointer(&pool)
                                                                                            : NULL;
}

void flow_frame_pool_clear(GstBufferPool **pool) {
  if (*pool)
    gst_buffer_pool_set_active(*pool, FALSE);
  gst_clear_object(pool);
}

/* The allocator is never offered by itself: an element that used it with no pool would pin memory for every frame. */
G_DECLARE_FINAL_TYPE(FlowVideoPool, flow_video_pool, FLOW, VIDEO_POOL, GstVideoBufferPool)

struct _FlowVideoPool {
  GstVideoBufferPool parent;
  FlowDevice *device;
};

G_DEFINE_FINAL_TYPE(FlowVideoPool, flow_video_pool, GST_TYPE_VIDEO_BUFFER_POOL)

static gboolean set_config(GstBufferPool *pool, GstStructure *config) {
  set_allocator(config, FLOW_VIDEO_POOL(pool)->device);
  return GST_BUFFER_POOL_CLASS(flow_video_pool_parent_class)->set_config(pool, config);
}

static void flow_video_pool_class_init(FlowVideoPoolClass *klass) {
  GST_BUFFER_POOL_CLASS(klass)->set_config = set_config;
}

static void flow_video_pool_init(G_GNUC_UNUSED FlowVideoPool *self) {}

GstBufferPool *flow_frame_pool_new_for_video(FlowDevice *device) {
  FlowVideoPool *pool = gst_object_ref_sink(g_object_new(flow_video_pool_get_type(), NULL));
  pool->device = device;
  return GST_BUFFER_POOL(pool);
}
