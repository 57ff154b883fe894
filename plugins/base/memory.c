#include "plugins/base/memory.h"

#include "plugins/base/messages.h"

/* A queue counts bytes in 32 bits. */
#define LARGEST_SIZE (G_GUINT64_CONSTANT(1) << 30)

struct FlowOrigin {
  GWeakRef element;
  gint has_complained;
};

typedef struct {
  GstMemory parent;
  FlowBatch *batch;
  FlowOrigin *origin;
  FlowPhase phase;
} FlowMemory;

FlowOrigin *flow_origin_new(GstElement *element) {
  FlowOrigin *origin = g_atomic_rc_box_new0(FlowOrigin);
  g_weak_ref_init(&origin->element, element);
  return origin;
}

static void origin_clear(gpointer data) {
  FlowOrigin *origin = data;
  g_weak_ref_clear(&origin->element);
}

void flow_origin_unref(FlowOrigin *origin) {
  g_atomic_rc_box_release_full(origin, origin_clear);
}

#define FLOW_TYPE_ALLOCATOR (flow_allocator_get_type())
G_DECLARE_FINAL_TYPE(FlowAllocator, flow_allocator, FLOW, ALLOCATOR, GstAllocator)

struct _FlowAllocator {
  GstAllocator parent;
};

G_DEFINE_FINAL_TYPE(FlowAllocator, flow_allocator, GST_TYPE_ALLOCATOR)

static GstAllocator *get_allocator(void) {
  static GstAllocator *allocator;
  if (g_once_init_enter(&allocator)) {
    GstAllocator *made = gst_object_ref_sink(g_object_new(FLOW_TYPE_ALLOCATOR, NULL));
    GST_OBJECT_FLAG_SET(made, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    g_once_init_leave(&allocator, made);
  }
  return allocator;
}

static void memory_clear(FlowMemory *memory) {
  flow_batch_unref(memory->batch);
  g_clear_pointer(&memory->origin, flow_origin_unref);
}

/* Takes the batch. */
static void memory_fill(FlowMemory *memory, FlowBatch *batch, FlowOrigin *origin, FlowPhase phase) {
  guint64 bytes = flow_batch_bytes(batch);
  memory->parent.offset = 0;
  memory->parent.size = memory->parent.maxsize = CLAMP(bytes, 1, LARGEST_SIZE);
  memory->batch = batch;
  memory->origin = origin ? g_atomic_rc_box_acquire(origin) : NULL;
  memory->phase = phase;
}

static GstMemory *memory_new(FlowBatch *batch, FlowOrigin *origin, FlowPhase phase) {
  FlowMemory *memory = g_new(FlowMemory, 1);
  gst_memory_init(&memory->parent, 0, get_allocator(), NULL, 0, 0, 0, 0);
  memory_fill(memory, batch, origin, phase);
  return &memory->parent;
}

static void memory_free(G_GNUC_UNUSED GstAllocator *allocator, GstMemory *memory) {
  memory_clear((FlowMemory *)memory);
  g_free(memory);
}

/* Sinks such as filesink take a failed map for an empty buffer, so the error must come from here. */
static gpointer memory_map(GstMemory *memory, G_GNUC_UNUSED gsize size, G_GNUC_UNUSED GstMapFlags flags) {
  FlowOrigin *origin = ((FlowMemory *)memory)->origin;
  if (origin && !g_atomic_int_compare_and_exchange(&origin->has_complained, FALSE, TRUE))
    return NULL;
  g_autoptr(GError) error = NULL;
  flow_fail(&error, FLOW_ERROR_DATA,
            "An element downstream wants bytes, but is given rows of a table. "
            "Put an encoder such as flowcsvenc before it, or use flowfilesink or flowprint.");
  g_autoptr(GstElement) element = origin ? g_weak_ref_get(&origin->element) : NULL;
  if (element)
    flow_post_error(element, error);
  else
    g_warning("%s", error->message);
  return NULL;
}

static void memory_unmap(G_GNUC_UNUSED GstMemory *memory) {}

/* A batch is immutable and has no bytes to take a part of, so every copy and share holds the whole of the same one. */
static GstMemory *memory_copy(GstMemory *parent, G_GNUC_UNUSED gssize offset, G_GNUC_UNUSED gssize size) {
  FlowMemory *memory = (FlowMemory *)parent;
  return memory_new(flow_batch_ref(memory->batch), memory->origin, memory->phase);
}

static void flow_allocator_class_init(FlowAllocatorClass *klass) {
  GST_ALLOCATOR_CLASS(klass)->free = memory_free;
}

static void flow_allocator_init(FlowAllocator *self) {
  GstAllocator *allocator = GST_ALLOCATOR(self);
  allocator->mem_type = FLOW_MEMORY_TYPE;
  allocator->mem_map = memory_map;
  allocator->mem_unmap = memory_unmap;
  allocator->mem_copy = memory_copy;
  allocator->mem_share = memory_copy;
  GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}

static FlowMemory *get_memory(GstBuffer *buffer) {
  if (gst_buffer_n_memory(buffer) != 1)
    return NULL;
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  return memory->allocator == get_allocator() ? (FlowMemory *)memory : NULL;
}

GstBuffer *flow_buffer_new(FlowBatch *batch) {
  return flow_buffer_replace_batch(NULL, flow_batch_ref(batch), NULL);
}

FlowBatch *flow_buffer_get_batch(GstBuffer *buffer) {
  FlowMemory *memory = get_memory(buffer);
  return memory ? memory->batch : NULL;
}

GstBuffer *flow_buffer_replace_batch(GstBuffer *buffer, FlowBatch *batch, FlowOrigin *origin) {
  FlowMemory *memory = buffer && gst_buffer_is_writable(buffer) ? get_memory(buffer) : NULL;
  if (memory && GST_MINI_OBJECT_REFCOUNT_VALUE(memory) == 1) {
    memory_clear(memory);
    memory_fill(memory, batch, origin, flow_phase_get());
    return buffer;
  }
  GstBuffer *result = gst_buffer_new();
  if (buffer) {
    gst_buffer_copy_into(result, buffer, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
    gst_buffer_unref(buffer);
  }
  gst_buffer_append_memory(result, memory_new(batch, origin, flow_phase_get()));
  return result;
}

FlowPhase flow_buffer_get_phase(GstBuffer *buffer) {
  FlowMemory *memory = get_memory(buffer);
  return memory ? memory->phase : FLOW_PHASE_STREAM;
}
