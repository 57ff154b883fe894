#include "plugins/mpi/depot.h"

#include "common/batch/lending.h"
#include "kernels/operators/devices.h"

#define LEAST_BLOCK_BYTES ((gsize)1 << 20)
#define MOST_SPARE_BYTES ((gsize)1 << 28)

typedef struct {
  FlowStorage base;
  FlowDepot *depot; /* a reference, while it is in use */
  gsize capacity;
} Block;

struct FlowDepot {
  char *device_name;
  FlowDevice *input_gpu; /* atomic */
  GMutex lock;
  GSList *spare;
  gsize spare_bytes;
};

FlowDepot *flow_depot_new(const char *device_name) {
  FlowDepot *depot = g_atomic_rc_box_new0(FlowDepot);
  depot->device_name = g_strdup(device_name);
  g_mutex_init(&depot->lock);
  return depot;
}

FlowDepot *flow_depot_ref(FlowDepot *depot) {
  return g_atomic_rc_box_acquire(depot);
}

static void free_block(gpointer data) {
  Block *block = data;
  flow_device_lending(block->base.device)->free_plain(block->base.device, block->base.data);
  g_free(block);
}

static void clear_depot(gpointer data) {
  FlowDepot *depot = data;
  g_slist_free_full(depot->spare, free_block);
  g_mutex_clear(&depot->lock);
  g_free(depot->device_name);
}

void flow_depot_unref(FlowDepot *depot) {
  g_atomic_rc_box_release_full(depot, clear_depot);
}

void flow_depot_note_input(FlowDepot *depot, FlowDevice *device) {
  if (!device->is_host)
    g_atomic_pointer_set(&depot->input_gpu, device);
}

FlowDevice *flow_depot_get_device(FlowDepot *depot, GError **error) {
  FlowDevice *gpu = g_str_equal(depot->device_name, "auto") ? g_atomic_pointer_get(&depot->input_gpu) : NULL;
  return gpu ? gpu : flow_devices_open(depot->device_name, NULL, error);
}

static void give_back(FlowStorage *storage) {
  Block *block = (Block *)storage;
  FlowDepot *depot = block->depot;
  g_mutex_lock(&depot->lock);
  gboolean is_kept = depot->spare_bytes + block->capacity <= MOST_SPARE_BYTES;
  if (is_kept) {
    depot->spare = g_slist_prepend(depot->spare, block);
    depot->spare_bytes += block->capacity;
  }
  g_mutex_unlock(&depot->lock);
  if (!is_kept)
    free_block(block);
  flow_depot_unref(depot);
}

static Block *take_spare(FlowDepot *depot, const FlowDevice *gpu, gsize capacity) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&depot->lock);
  for (const GSList *link = depot->spare; link; link = link->next) {
    Block *block = link->data;
    if (block->capacity == capacity && block->base.device == gpu) {
      depot->spare = g_slist_remove(depot->spare, block);
      depot->spare_bytes -= capacity;
      return block;
    }
  }
  return NULL;
}

FlowStorage *flow_depot_take(FlowDepot *depot, FlowDevice *gpu, gsize size, GError **error) {
  gsize capacity = (gsize)1 << g_bit_storage(MAX(size, LEAST_BLOCK_BYTES) - 1);
  g_autofree Block *spare = take_spare(depot, gpu, capacity);
  guint8 *data = spare ? spare->base.data : flow_device_lending(gpu)->allocate_plain(gpu, capacity, error);
  if (!data)
    return NULL;
  Block *block = g_new(Block, 1);
  *block = (Block){{.device = gpu, .data = data, .size = size, .destroy = give_back}, flow_depot_ref(depot), capacity};
  g_atomic_ref_count_init(&block->base.references);
  return &block->base;
}

FlowStorage *flow_depot_export(FlowDepot *depot, FlowStorage *storage, FlowStream *stream, GError **error) {
  g_autoptr(FlowStorage) block = flow_depot_take(depot, stream->device, storage->size, error);
  return block && flow_device_lending(stream->device)->copy_out(stream, storage, block->data, error)
             ? g_steal_pointer(&block)
             : NULL;
}

FlowStorage *flow_depot_import(FlowStorage *block, FlowStream *stream, GError **error) {
  const FlowLendingMethods *lending = flow_device_lending(stream->device);
  FlowForeignMemory memory = {block->data, block->size, .context = lending->context(stream->device, &(guint){0})};
  g_autoptr(FlowStorage) borrowed =
      lending->borrow(stream, &memory, (GDestroyNotify)flow_storage_unref, flow_storage_ref(block), error);
  return borrowed ? flow_stream_backend(stream)->concatenate(stream, &(FlowSpan){borrowed, 0, block->size}, 1, error)
                  : NULL;
}
