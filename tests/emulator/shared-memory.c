#include "tests/emulator/shared-memory.h"

#include "tests/emulator/devices.h"

enum { SEGMENT_BYTES = EMULATOR_MOST_SHARED_BYTES + MOST_STATIC_SHARED_BYTES, WORD_BYTES = 8 };

/* From the lowest bit: the bytes of the word, the manner, the thread and the tick. Bit-fields are much slower. */
typedef guint64 Access;
enum { MANNER_SHIFT = WORD_BYTES, THREAD_SHIFT = MANNER_SHIFT + 1, TICK_SHIFT = THREAD_SHIFT + 10 };

/* The last of each kind, for a word. */
struct Shadow {
  Access read, write;
};

static guint thread_of(Access access) {
  return (access >> THREAD_SHIFT) % (1 << (TICK_SHIFT - THREAD_SHIFT));
}

void shared_renew(Block *place) {
  if (!place->shared) {
    place->shared = g_malloc(SEGMENT_BYTES);
    place->shadows = g_new0(struct Shadow, SEGMENT_BYTES / WORD_BYTES);
  }
  const Kernel *kernel = grid->kernel;
  gsize after_dynamic = kernel->dynamic_offset + EMULATOR_MOST_SHARED_BYTES;
  memset(place->shared, POISON, kernel->dynamic_offset + grid->dynamic_bytes);
  memset(place->shared + after_dynamic, POISON, kernel->segment_bytes - after_dynamic);
}

/* Threads may share bytes with no barrier between them if both accesses are marked, or if the first has fenced since,
 * as under a lock. */
static inline void check_race(Access earlier, Access later) {
  guint64 tick = earlier >> TICK_SHIFT;
  Access both = earlier & later;
  if (G_LIKELY((tick < block->synced_at) | (both >> MANNER_SHIFT & 1) | (both % (1 << WORD_BYTES) == 0)))
    return;
  const Thread *other = &block->threads[thread_of(earlier)];
  gboolean is_one_warp = thread_of(earlier) / WARP == thread_of(later) / WARP;
  if (other != thread && other->fenced_at <= tick &&
      !(is_one_warp && MIN(other->warp_synced_at, thread->warp_synced_at) > tick))
    fault("Threads %u and %u of %s race in shared memory: a barrier is missing.", thread_of(earlier), thread_of(later),
          grid->kernel->name);
}

void shared_touch(gsize offset, gsize size, gboolean writes, Manner manner) {
  const Kernel *kernel = grid->kernel;
  gsize end = offset + size;
  if (end > kernel->segment_bytes || (end > kernel->dynamic_offset + grid->dynamic_bytes &&
                                      offset < kernel->dynamic_offset + EMULATOR_MOST_SHARED_BYTES))
    fault("%s goes past the end of its shared memory.", kernel->name);
  Access who = ticks << TICK_SHIFT | emulator_registers.thread.x << THREAD_SHIFT | manner << MANNER_SHIFT;
  for (gsize first = offset, count; first < end; first += count) {
    count = MIN(end - first, WORD_BYTES - first % WORD_BYTES);
    struct Shadow *shadow = &block->shadows[first / WORD_BYTES];
    Access access = who | ((1U << count) - 1) << first % WORD_BYTES;
    check_race(shadow->write, access);
    if (writes)
      check_race(shadow->read, access);
    *(writes ? &shadow->write : &shadow->read) = access;
  }
}
