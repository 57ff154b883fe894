#include "plugins/io/supply.h"

#include "common/batch/lending.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/threads.h"

enum { LEAST_PINNED = 1 << 20, MOST_PINNED = 256 << 20, RECENT_MISSES = 8 };
/* The text, and the columns made of it, fit in a core's own cache. */
enum { GRAIN = 128 << 10 };

typedef struct {
  FlowSupply *supply;
  guint8 *data;
  gsize size;
} Block;

/* Reference counted: its owner has one reference, and each block in use another. */
struct FlowSupply {
  GMutex lock;
  FlowDevice *device;
  GQueue idle; /* of Block, last freed first, since that may still be in the processor's cache */
  gsize pinned;
  gsize misses[RECENT_MISSES];
  guint n_misses;
};

FlowSupply *flow_supply_new(void) {
  FlowSupply *supply = g_atomic_rc_box_new0(FlowSupply);
  g_mutex_init(&supply->lock);
  flow_cpu_memory_hold();
  return supply;
}

static void clear_supply(gpointer data) {
  FlowSupply *supply = data;
  while (!g_queue_is_empty(&supply->idle)) {
    g_autofree Block *block = g_queue_pop_head(&supply->idle);
    flow_device_lending(supply->device)->unpin(supply->device, block->data);
  }
  g_mutex_clear(&supply->lock);
}

void flow_supply_free(FlowSupply *supply) {
  flow_cpu_memory_release();
  g_atomic_rc_box_release_full(supply, clear_supply);
}

static void give_back(gpointer data) {
  Block *block = data;
  FlowSupply *supply = block->supply;
  g_mutex_lock(&supply->lock);
  g_queue_push_head(&supply->idle, block);
  g_mutex_unlock(&supply->lock);
  g_atomic_rc_box_release_full(supply, clear_supply);
}

static Block *take_block(FlowSupply *supply, gsize size) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supply->lock);
  for (GList *link = supply->idle.head; link; link = link->next) {
    Block *block = link->data;
    if (block->size >= size && block->size - size <= size / 2) {
      g_queue_delete_link(&supply->idle, link);
      return block;
    }
  }
  /* Until the device is known, the reader waits for it to start and not for uploads. */
  if (supply->device) {
    supply->n_misses = MIN(supply->n_misses + 1, RECENT_MISSES);
    supply->misses[supply->n_misses - 1] = size;
  }
  return NULL;
}

static FlowStorage *allocate(gpointer owner, gsize size, GError **error) {
  Block *block = size >= LEAST_PINNED ? take_block(owner, size) : NULL;
  if (!block)
    return flow_cpu_memory_new(1, size, error);
  g_atomic_rc_box_acquire(owner);
  FlowStorage *storage = flow_storage_wrap_host(block->data, size, give_back, block);
  storage->is_pinned = TRUE;
  return storage;
}

FlowHost flow_supply_get_host(FlowSupply *supply) {
  return (FlowHost){flow_cpu_device(), flow_processor()->threads, GRAIN, flow_threads_run, allocate, supply};
}

void flow_supply_set_device(FlowSupply *supply, FlowDevice *device) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supply->lock);
  supply->device = device->is_host ? NULL : device;
}

/* How much to pin next, which is counted as pinned; or 0. */
static gsize plan_block(FlowSupply *supply) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supply->lock);
  if (supply->n_misses == 0)
    return 0;
  gsize size = supply->misses[--supply->n_misses];
  size += size / 16; /* so that it can serve a slightly longer batch */
  if (supply->pinned + size > MOST_PINNED)
    return 0;
  supply->pinned += size;
  return size;
}

gboolean flow_supply_pin_more(FlowSupply *supply) {
  gsize size = plan_block(supply);
  guint8 *data = size ? flow_device_lending(supply->device)->pin(supply->device, size) : NULL;
  if (!data)
    return FALSE;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supply->lock);
  g_queue_push_head(&supply->idle, g_memdup2(&(Block){supply, data, size}, sizeof(Block)));
  return TRUE;
}
