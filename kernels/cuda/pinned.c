#include "kernels/cuda/pinned.h"

enum { MOST_STAGING = 16, MAILBOXES_AT_ONCE = 16, POLLS_PER_QUERY = 1 << 16 };

/* Cuts one allocation into `count` pieces at the head of `home`. */
static gboolean add_pieces(FlowGpu *gpu, GQueue *home, guint count, gsize size, GError **error) {
  CUevent events[MAILBOXES_AT_ONCE] = {0};
  void *data = NULL;
  gboolean ok = TRUE;
  for (guint i = 0; ok && i < count; i++)
    ok = FLOW_CUDA_MAKE(error, cuEventCreate, &events[i], CU_EVENT_DISABLE_TIMING);
  ok = ok && FLOW_CUDA(error, cuMemHostAlloc, &data, count * size, CU_MEMHOSTALLOC_DEVICEMAP);
  for (guint i = 0; i < count; i++)
    if (ok)
      g_queue_push_head(home,
                        g_memdup2(&(FlowPinned){gpu, home, (char *)data + i * size, events[i]}, sizeof(FlowPinned)));
    else
      g_clear_pointer(&events[i], flow_driver.cuEventDestroy);
  return ok;
}

static gboolean oldest_is_free(GQueue *home) {
  const FlowPinned *oldest = g_queue_peek_head(home);
  return oldest && flow_driver.cuEventQuery(oldest->event) == CUDA_SUCCESS;
}

static FlowPinned *take_oldest_staging(FlowGpu *gpu, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  GQueue *home = &gpu->idle_staging;
  if (g_queue_is_empty(home) || (gpu->n_staging < MOST_STAGING && !oldest_is_free(home))) {
    if (!add_pieces(gpu, home, 1, FLOW_STAGING_BYTES, error))
      return NULL;
    gpu->n_staging++;
  }
  return g_queue_pop_head(home);
}

FlowPinned *flow_pinned_take_staging(FlowCudaStream *stream, GError **error) {
  g_autoptr(FlowPinned) staging = take_oldest_staging(stream->gpu, error);
  return staging && flow_cuda_stream_throttle(stream, staging->event, error) ? g_steal_pointer(&staging) : NULL;
}

FlowPinned *flow_pinned_take_mailbox(FlowCudaStream *stream, GError **error) {
  FlowGpu *gpu = stream->gpu;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  GQueue *home = &gpu->idle_mailboxes;
  gboolean has_one = oldest_is_free(home) || add_pieces(gpu, home, MAILBOXES_AT_ONCE, FLOW_MAILBOX_BYTES, error);
  return has_one ? g_queue_pop_head(home) : NULL;
}

gboolean flow_pinned_wait_for_count(const FlowPinned *mailbox, FlowCudaStream *stream, gint64 *count, GError **error) {
  gint64 began = flow_stats_clock();
  const volatile gint64 *word = mailbox->data;
  /* Only the driver knows if the kernel has failed, and asking it is slow. */
  for (guint polls = 1; *word < 0; polls++) {
    CUresult state = polls % POLLS_PER_QUERY ? CUDA_ERROR_NOT_READY : flow_driver.cuStreamQuery(stream->lane->handle);
    if (state != CUDA_ERROR_NOT_READY && !flow_driver_check(state, "cuStreamQuery", error))
      return FALSE;
    g_assert(state == CUDA_ERROR_NOT_READY || *word >= 0);
  }
  *count = *word;
  flow_stats_report(&stream->base, FLOW_STAT_WAIT, NULL, NULL, flow_stats_clock() - began);
  return TRUE;
}

gboolean flow_pinned_mark_use(FlowPinned *pinned, FlowCudaStream *stream, GError **error) {
  return FLOW_CUDA(error, cuEventRecord, pinned->event, stream->lane->handle);
}

void flow_pinned_give_back(FlowPinned *pinned) {
  g_mutex_lock(&pinned->gpu->lock);
  g_queue_push_tail(pinned->home, pinned);
  g_mutex_unlock(&pinned->gpu->lock);
}
