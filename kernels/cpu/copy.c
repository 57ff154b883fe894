#include "kernels/cpu/copy.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/cpu/threads.h"

enum { TASK_BYTES = 256 << 10, STAGE_BYTES = 2 << 20 };

typedef struct {
  char *target;
  const char *source;
  gsize size;
  FlowFillListener listener;
  gpointer data;
  atomic_bool *is_done; /* for each task */
  gsize reported;
} Copy;

/* These stores pass the cache by, which would otherwise read each line of the target first. */
static void copy_piece(char *target, const char *source, gsize size) {
  gsize done = 0;
#ifdef __SSE2__
  for (; (guintptr)target % sizeof(__m128i) == 0 && done + sizeof(__m128i) <= size; done += sizeof(__m128i))
    _mm_stream_si128((__m128i *)(target + done), _mm_loadu_si128((const __m128i *)(source + done)));
  _mm_sfence();
#endif
  memcpy(target + done, source + done, size - done);
}

static void report_stage(Copy *copy) {
  gsize end = copy->reported;
  while (end < copy->size && atomic_load_explicit(&copy->is_done[end / TASK_BYTES], memory_order_acquire))
    end += TASK_BYTES;
  if (end >= copy->size || end - copy->reported < STAGE_BYTES)
    return;
  copy->listener(copy->data, copy->reported, end);
  copy->reported = end;
}

static void copy_pieces(gpointer data, FlowTasks *tasks, guint worker) {
  Copy *copy = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gsize begin = (gsize)task * TASK_BYTES;
    copy_piece(copy->target + begin, copy->source + begin, MIN(copy->size - begin, TASK_BYTES));
    atomic_store_explicit(&copy->is_done[task], TRUE, memory_order_release);
    if (worker == 0)
      report_stage(copy);
  }
}

void flow_copy_in_stages(void *target, const void *source, gsize size, FlowFillListener listener, gpointer data) {
  guint n_tasks = (guint)(size / TASK_BYTES + 1);
  Copy copy = {target, source, size, listener, data, g_new0(atomic_bool, n_tasks), 0};
  flow_threads_run(copy_pieces, &copy, n_tasks, 0.1 * (double)size);
  listener(data, copy.reported, size);
  g_free(copy.is_done);
}
