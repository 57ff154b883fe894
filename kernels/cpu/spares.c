#include "kernels/cpu/spares.h"

#include "kernels/cpu/capacity.h"
#include "kernels/cpu/memory.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(data, size) ((void)0)
#endif

enum { MOST_BITS = 21, MOST_BYTES = 64 << 20 /* kept and in use together */ };

static struct {
  GMutex lock;
  GSList *lists[MOST_BITS + 1]; /* of blocks of 2^i bytes */
  gsize bytes, taken_bytes;     /* in the lists, and in use */
  guint holders;
} spares;

/* With the lock held. */
static void free_all(void) {
  for (guint bits = 0; bits <= MOST_BITS; bits++)
    g_slist_free_full(g_steal_pointer(&spares.lists[bits]), free);
  spares.bytes = 0;
}

void flow_spares_hold(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spares.lock);
  spares.holders++;
}

void flow_spares_release(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spares.lock);
  if (--spares.holders == 0)
    free_all();
}

/* With the lock held. Among the tables of a large grouping, spares would stop malloc() from giving pages back. */
static gboolean is_worth_keeping(void) {
  return spares.holders > 0 && spares.bytes + spares.taken_bytes <= MIN(flow_capacity_total() / 16, MOST_BYTES);
}

static gsize round_size(gsize size) {
  return size > (gsize)1 << MOST_BITS ? size : (gsize)1 << g_bit_storage(size - 1);
}

/* Counts the block as taken even if there is none, and the caller has to allocate it. */
static void *take_kept(gsize block_size) {
  guint bits = g_bit_storage(block_size - 1);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spares.lock);
  spares.taken_bytes += block_size;
  if (bits > MOST_BITS || !spares.lists[bits])
    return NULL;
  void *data = spares.lists[bits]->data;
  spares.lists[bits] = g_slist_delete_link(spares.lists[bits], spares.lists[bits]);
  spares.bytes -= block_size;
  return data;
}

/* The opposite, so `data` may be NULL. */
static gboolean keep(void *data, gsize block_size) {
  guint bits = g_bit_storage(block_size - 1);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spares.lock);
  gboolean keeps = is_worth_keeping();
  spares.taken_bytes -= block_size;
  if (!keeps)
    free_all();
  if (!keeps || !data || bits > MOST_BITS)
    return FALSE;
  ASAN_POISON_MEMORY_REGION(data, block_size);
  spares.lists[bits] = g_slist_prepend(spares.lists[bits], data);
  spares.bytes += block_size;
  return TRUE;
}

void *flow_spares_take(gsize size) {
  gsize block_size = round_size(size);
  void *data = take_kept(block_size);
  if (!data && !(data = flow_cpu_memory_allocate(block_size))) {
    keep(NULL, block_size);
    return NULL;
  }
  ASAN_POISON_MEMORY_REGION(data, block_size);
  ASAN_UNPOISON_MEMORY_REGION(data, size);
  return data;
}

void *flow_spares_take_zeros(gsize size) {
  void *data = flow_spares_take(size);
  return data ? memset(data, 0, size) : NULL;
}

void flow_spares_give_back(void *data, gsize size) {
  if (data && !keep(data, round_size(size)))
    free(data);
}
