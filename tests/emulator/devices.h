/* The size of an emulated device. It is small, so that a block takes many tiles of even a short input. */
#pragma once

#include <glib.h>

enum { THREADS_PER_MULTIPROCESSOR = 1024, MOST_BLOCKS_PER_MULTIPROCESSOR = 8, MOST_STATIC_SHARED_BYTES = 48 << 10 };
#define DEVICE_BYTES ((gsize)8 << 30)

guint count_multiprocessors(void);

static inline guint blocks_per_multiprocessor(guint threads) {
  return MIN(THREADS_PER_MULTIPROCESSOR / threads, MOST_BLOCKS_PER_MULTIPROCESSOR);
}
