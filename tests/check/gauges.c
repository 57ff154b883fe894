#include "tests/check/gauges.h"

#include <errno.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

/* GCC does not install the header that declares it. */
size_t __sanitizer_get_current_allocated_bytes(void); /* NOLINT(bugprone-reserved-identifier) */

gint64 flow_gauge_heap(void) {
  return (gint64)__sanitizer_get_current_allocated_bytes();
}

#else

#include <malloc.h>

gint64 flow_gauge_heap(void) {
  struct mallinfo2 heap = mallinfo2();
  return (gint64)(heap.uordblks + heap.hblkhd);
}

#endif

#define NO_THREAD_CACHES "glibc.malloc.tcache_count=0"

/* Both variables are read before main(). */
void flow_gauges_exec_without_caches(char **argv) {
  if (g_strcmp0(g_getenv("GLIBC_TUNABLES"), NO_THREAD_CACHES) == 0 &&
      g_strcmp0(g_getenv("G_SLICE"), "always-malloc") == 0)
    return;
  g_setenv("GLIBC_TUNABLES", NO_THREAD_CACHES, TRUE);
  g_setenv("G_SLICE", "always-malloc", TRUE);
  execvp(argv[0], argv);
  g_error("Cannot start %s again: %s.", argv[0], g_strerror(errno));
}
