/* The plugin `dataflowcuda`. It has no elements: it lets flowfrommedia and flowtomedia use CUDAMemory.
 *
 * libgstcuda's interface is not stable. This uses what 1.22 has and later versions have kept, and looks up what 1.24
 * added, so that one build serves them all. */
#define GST_USE_UNSTABLE_API
#include <dlfcn.h>
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

#include "plugins/base/cuda-bridge.h"

/* GST_CUDA_MEMORY_TRANSFER_NEED_SYNC: work on the memory's stream may be pending. */
#define NEEDS_SYNC (GST_MEMORY_FLAG_LAST << 2)

/* All NULL before 1.24, when a frame was finished before it was pushed. A stream here is a GstCudaStream. */
static struct {
  gpointer (*create)(GstCudaContext *context);
  CUstream (*get_handle)(gpointer stream);
  gpointer (*of_memory)(GstMemory *memory);
  void (*wait_for_memory)(GstMemory *memory);
  void (*give_to_pool)(GstStructure *config, gpointer stream);
} streams;

/* Borrowed: like the device, it lasts as long as the process. */
static GstCudaContext *get_context(FlowDevice *device) {
  static GMutex lock;
  static GHashTable *contexts;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!contexts)
    contexts = g_hash_table_new(NULL, NULL);
  GstCudaContext *context = g_hash_table_lookup(contexts, device);
  if (context || !gst_cuda_load_library())
    return context;
  gst_cuda_memory_init_once();
  guint ordinal = 0;
  CUcontext handle = flow_device_lending(device)->context(device, &ordinal);
  context = gst_cuda_context_new_wrapped(handle, (CUdevice)ordinal);
  if (context)
    GST_OBJECT_FLAG_SET(context, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  g_hash_table_insert(contexts, device, context);
  return context;
}

static gboolean share_context(GstElement *element, GstQuery *query, FlowDevice *device) {
  return gst_cuda_handle_context_query(element, query, get_context(device));
}

static const GstVideoInfo *get_info(GstMemory *memory) {
  return gst_is_cuda_memory(memory) ? &GST_CUDA_MEMORY_CAST(memory)->info : NULL;
}

/* Mapping comes first, since it may begin an upload. */
static gboolean map_memory(GstMemory *memory, GstMapFlags flags, FlowDevice *device, GstMapInfo *map,
                           FlowForeignMemory *mapped) {
  if (!gst_memory_map(memory, map, flags | GST_MAP_CUDA))
    return FALSE;
  *mapped = (FlowForeignMemory){map->data, map->size,
                                .context = gst_cuda_context_get_handle(GST_CUDA_MEMORY_CAST(memory)->context)};
  gpointer stream = streams.of_memory ? streams.of_memory(memory) : NULL;
  if (stream && mapped->context != flow_device_lending(device)->context(device, &(guint){0}))
    streams.wait_for_memory(memory);
  else if (stream && GST_MEMORY_FLAG_IS_SET(memory, NEEDS_SYNC))
    mapped->queue = streams.get_handle(stream);
  return TRUE;
}

static GstBufferPool *new_pool(FlowDevice *device, GstCaps *caps, guint size) {
  GstCudaContext *context = get_context(device);
  g_autoptr(GstBufferPool) pool = context ? gst_cuda_buffer_pool_new(context) : NULL;
  if (!pool)
    return NULL;
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, size, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  GstMiniObject *stream = streams.create ? streams.create(context) : NULL;
  if (stream)
    streams.give_to_pool(config, stream);
  gst_clear_mini_object(&stream);
  return gst_buffer_pool_set_config(pool, config) ? g_steal_pointer(&pool) : NULL;
}

static gboolean plugin_init(G_GNUC_UNUSED GstPlugin *plugin) {
  static const FlowCudaBridge bridge = {share_context, get_info, map_memory, new_pool};
  /* This searches the caller's own dependencies too. */
  *(void **)&streams.create = dlsym(RTLD_DEFAULT, "gst_cuda_stream_new");
  *(void **)&streams.get_handle = dlsym(RTLD_DEFAULT, "gst_cuda_stream_get_handle");
  *(void **)&streams.of_memory = dlsym(RTLD_DEFAULT, "gst_cuda_memory_get_stream");
  *(void **)&streams.wait_for_memory = dlsym(RTLD_DEFAULT, "gst_cuda_memory_sync");
  *(void **)&streams.give_to_pool = dlsym(RTLD_DEFAULT, "gst_buffer_pool_config_set_cuda_stream");
  flow_cuda_bridge_set(&bridge);
  return TRUE;
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dataflowcuda, "CUDAMemory for flowfrommedia and flowtomedia",
                  plugin_init, FLOW_VERSION, "LGPL", PACKAGE, "Unknown package origin")
