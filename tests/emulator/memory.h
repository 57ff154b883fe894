/* Device memory, and the check that work which touches it may. It lies in one range of addresses, where the host can
 * touch nothing: an allocation is open only while work that has passed the check is running. */
#pragma once

#include "tests/emulator/queues.h"

#define ARENA_BYTES ((gsize)256 << 30)
enum { GRANULE_BITS = 16 };

typedef struct {
  guintptr start, end;
  guint64 granted[2]; /* to read and to write: the greatest `memory_grant()` that has passed the check */
  CUcontext context;
  gboolean is_open, is_poisoned, is_released;
  const char *writer;
  guint writer_stream;
  guint32 written; /* the number of that work, or of the one that allocated it */
  Clock read;
} Allocation;

extern guintptr arena;
extern Allocation **granules;
extern CUcontext memory_peer; /* another context whose memory the running work may touch, or NULL */

/* `is_early` is for a thread of an overlapping launch that has not yet waited for the one before. */
static inline guint64 memory_grant(gboolean is_early) {
  return 2 * running_serial + (is_early != FALSE);
}

static inline gboolean memory_is_on_device(guintptr address) {
  return address - arena < ARENA_BYTES;
}

/* What the address's granule belongs to, or NULL. */
static inline Allocation *memory_find(guintptr address) {
  return memory_is_on_device(address) ? granules[(address - arena) >> GRANULE_BITS] : NULL;
}

/* Faults unless the running work may touch these bytes of device memory. */
void memory_check(guintptr address, gsize size, gboolean writes, gboolean is_early);
/* The same, and quick where it has passed before. */
static inline void memory_touch(guintptr address, gsize size, gboolean writes, gboolean is_early) {
  const Allocation *allocation = memory_find(address);
  if (G_UNLIKELY(!allocation || address + size > allocation->end ||
                 allocation->granted[writes] < memory_grant(is_early)))
    memory_check(address, size, writes, is_early);
}
/* For the end of any work that has touched some. */
void memory_close(void);
