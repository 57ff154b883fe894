#include "common/types/stack.h"

#include <pthread.h>

enum { MOST_RESERVE = 256 << 10 };

typedef struct {
  guintptr end; /* the lowest address */
  gsize reserve;
  gboolean is_measured;
} Stack;

/* For the main thread this reads a file, which may be missing. */
G_GNUC_NO_INLINE static Stack measure(void) {
  pthread_attr_t attributes;
  void *end = NULL;
  gsize size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &end, &size);
    pthread_attr_destroy(&attributes);
  }
  return (Stack){(guintptr)end, MIN(size / 4, MOST_RESERVE), TRUE};
}

/* The frame's address, since AddressSanitizer may keep variables elsewhere. */
static gboolean is_within_reserve(guint divisor) {
  static _Thread_local Stack stack;
  if (G_UNLIKELY(!stack.is_measured))
    stack = measure();
  return (guintptr)__builtin_frame_address(0) - stack.end < stack.reserve / divisor;
}

gboolean flow_stack_is_low(void) {
  return is_within_reserve(1);
}

gboolean flow_stack_is_spent(void) {
  return is_within_reserve(4);
}
