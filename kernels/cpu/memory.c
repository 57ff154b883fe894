#include "kernels/cpu/memory.h"

#include "common/types/error.h"
#include "kernels/cpu/capacity.h"
#include "kernels/cpu/vector.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* AddressSanitizer has to be told which bytes of a block are in use. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define LIMIT_USE(data, size, used) (ASAN_POISON_MEMORY_REGION(data, size), ASAN_UNPOISON_MEMORY_REGION(data, used))
#else
#define LIMIT_USE(data, size, used) ((void)0)
#endif

enum {
  LEAST_CACHED_SIZE = 128 << 10, /* malloc() recycles anything smaller */
  HUGE_PAGE = 2 << 20,
  MOST_IDLE_BLOCKS = 256,
  CHECKED_STEP = 256 << 20,    /* asking the system is slow, so it is done each time that this much more is needed */
  TABLE_STEP = 32 << 20,       /* the same for tables, which are checked only for their own size */
  MOST_TABLE_BITS = 21,        /* a larger table is not kept */
  MOST_TABLE_BYTES = 64 << 20, /* idle and in use together */
};

static struct {
  GMutex lock;
  GQueue idle; /* of FlowStorage, last freed first */
  gsize bytes;
  GSList *idle_tables[MOST_TABLE_BITS + 1]; /* of blocks of 2^i bytes */
  gsize idle_table_bytes, used_table_bytes;
  guint holders;
} cache;

/* Of all blocks of storage. Their pages count as resident only once they have been written. */
static _Atomic guint64 promised_bytes;

static gsize most_idle_bytes(void) {
  return MIN(flow_capacity_total() / 16, (gsize)2 << 30);
}

/* With the lock held. */
static void trim(gsize most_bytes) {
  while (cache.bytes > most_bytes || cache.idle.length > MOST_IDLE_BLOCKS) {
    FlowStorage *block = g_queue_pop_tail(&cache.idle);
    cache.bytes -= block->size;
    promised_bytes -= block->size;
    flow_storage_unref(block);
  }
}

/* With the lock held. */
static void free_idle_tables(void) {
  for (guint bits = 0; bits <= MOST_TABLE_BITS; bits++)
    g_slist_free_full(g_steal_pointer(&cache.idle_tables[bits]), free);
  cache.idle_table_bytes = 0;
}

void flow_cpu_memory_hold(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  cache.holders++;
}

void flow_cpu_memory_release(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  if (--cache.holders > 0)
    return;
  trim(0);
  free_idle_tables();
}

static void recycle(gpointer data) {
  FlowStorage *block = data;
  LIMIT_USE(block->data, block->size, 0);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  g_queue_push_head(&cache.idle, block);
  cache.bytes += block->size;
  trim(cache.holders > 0 ? most_idle_bytes() : 0);
}

/* With the lock held: takes an idle block of `least` to `most` bytes, if there is one. */
static FlowStorage *take_between(gsize least, gsize most) {
  for (GList *link = cache.idle.head; link; link = link->next) {
    FlowStorage *block = link->data;
    if (block->size >= least && block->size <= most) {
      g_queue_delete_link(&cache.idle, link);
      cache.bytes -= block->size;
      return block;
    }
  }
  return NULL;
}

/* If none fits, one that is a little too small is freed. An array that keeps growing would leave one of every size. */
static FlowStorage *take_idle(gsize size) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  FlowStorage *block = take_between(size, size + size / 2);
  g_autoptr(FlowStorage) outgrown = block ? NULL : take_between(size / 2, size);
  if (outgrown)
    promised_bytes -= outgrown->size;
  return block;
}

static void *allocate_pages(gsize size) {
  void *data = NULL;
  gboolean is_huge = size >= HUGE_PAGE;
  if (posix_memalign(&data, is_huge ? HUGE_PAGE : FLOW_CACHE_LINE, size) != 0)
    return NULL;
  if (is_huge)
    madvise(data, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return data;
}

static guint64 unpromised_bytes(void) {
  FlowCapacity capacity = flow_capacity_measure();
  guint64 used = MAX(capacity.resident, promised_bytes);
  return capacity.most - MIN(used, capacity.most);
}

guint64 flow_cpu_memory_room(void) {
  guint64 room = unpromised_bytes();
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  return room + cache.bytes + cache.idle_table_bytes;
}

static void free_idle(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  trim(0);
  free_idle_tables();
}

/* Linux grants more than it has, and then kills the process that uses it. */
static FlowStorage *try_block(gsize size) {
  gboolean is_checked = promised_bytes % CHECKED_STEP + size >= CHECKED_STEP;
  void *data = !is_checked || MAX(size, CHECKED_STEP) <= unpromised_bytes() ? allocate_pages(size) : NULL;
  if (!data)
    return NULL;
  promised_bytes += size;
  return flow_storage_wrap_host(data, size, free, data);
}

static FlowStorage *new_block(gsize size, GError **error) {
  FlowStorage *block = try_block(size + size / 16); /* so that it can serve a slightly longer batch */
  if (block)
    return block;
  free_idle();
  block = try_block(size);
  if (!block) {
    g_autofree char *amount = g_format_size_full(size, G_FORMAT_SIZE_IEC_UNITS);
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory: could not allocate %s.", amount);
  }
  return block;
}

FlowStorage *flow_cpu_memory_new(gint64 count, gsize size, GError **error) {
  gsize bytes = 0;
  if (!g_size_checked_mul(&bytes, (gsize)count, size) || bytes > G_MAXSSIZE) {
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory: %" G_GINT64_FORMAT " values cannot be stored at once.", count);
    return NULL;
  }
  if (bytes < LEAST_CACHED_SIZE)
    return flow_storage_new_host(bytes, error);
  FlowStorage *block = take_idle(bytes);
  if (!block)
    block = new_block(bytes, error);
  if (!block)
    return NULL;
  LIMIT_USE(block->data, block->size, bytes);
  return flow_storage_charge(flow_storage_wrap_host(block->data, bytes, recycle, block));
}

/* Tables */

static void *new_table(gsize size) {
  static _Atomic guint64 asked_bytes;
  gboolean is_checked = atomic_fetch_add(&asked_bytes, size) % TABLE_STEP + size >= TABLE_STEP;
  if (is_checked && size > unpromised_bytes()) {
    free_idle();
    if (size > unpromised_bytes())
      return NULL;
  }
  return allocate_pages(size);
}

static gsize round_table_size(gsize size) {
  return size > (gsize)1 << MOST_TABLE_BITS ? size : (gsize)1 << g_bit_storage(size - 1);
}

/* NULL for a size that is not kept. */
static GSList **find_idle_tables(gsize block_size) {
  guint bits = g_bit_storage(block_size - 1);
  return bits <= MOST_TABLE_BITS ? &cache.idle_tables[bits] : NULL;
}

/* Counts the block as used even if there is none, and the caller has to allocate it. */
static void *take_idle_table(gsize block_size) {
  GSList **idle = find_idle_tables(block_size);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  cache.used_table_bytes += block_size;
  if (!idle || !*idle)
    return NULL;
  void *data = (*idle)->data;
  *idle = g_slist_delete_link(*idle, *idle);
  cache.idle_table_bytes -= block_size;
  return data;
}

/* The opposite, so `data` may be NULL. Among the tables of a large grouping, idle ones would stop malloc() from giving
 * pages back. */
static gboolean keep_table(void *data, gsize block_size) {
  GSList **idle = find_idle_tables(block_size);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache.lock);
  gboolean keeps =
      cache.holders > 0 && cache.idle_table_bytes + cache.used_table_bytes <= MIN(most_idle_bytes(), MOST_TABLE_BYTES);
  cache.used_table_bytes -= block_size;
  if (!keeps)
    free_idle_tables();
  if (!keeps || !data || !idle)
    return FALSE;
  LIMIT_USE(data, block_size, 0);
  *idle = g_slist_prepend(*idle, data);
  cache.idle_table_bytes += block_size;
  return TRUE;
}

void *flow_cpu_memory_take(gsize size) {
  gsize block_size = round_table_size(size);
  void *data = take_idle_table(block_size);
  if (!data && !(data = new_table(block_size))) {
    keep_table(NULL, block_size);
    return NULL;
  }
  LIMIT_USE(data, block_size, size);
  return data;
}

void *flow_cpu_memory_take_zeros(gsize size) {
  void *data = flow_cpu_memory_take(size);
  return data ? memset(data, 0, size) : NULL;
}

void flow_cpu_memory_give_back(void *data, gsize size) {
  if (data && !keep_table(data, round_table_size(size)))
    free(data);
}
