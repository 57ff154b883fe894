/* Copies: between the host and a GPU, through pinned buffers, and within a GPU. */
#include "kernels/cuda/memory.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/primitives.h"

#include <string.h>

/* The driver takes this much into its own queue, and returns at once. */
enum { SMALL_UPLOAD = 64 << 10 };
/* One thread fills pinned buffers far more slowly than the GPU empties them. */
enum { MOST_COPIERS = 8, PIECES_A_COPIER = 2 };

static gboolean upload_piece(FlowCudaStream *stream, CUdeviceptr target, const char *data, gsize size, GError **error) {
  if (size <= SMALL_UPLOAD)
    return FLOW_CUDA(error, cuMemcpyHtoDAsync, target, data, size, stream->lane->handle);
  g_autoptr(FlowPinned) staging = flow_pinned_take_staging(stream, error);
  return staging &&
         FLOW_CUDA(error, cuMemcpyHtoDAsync, target, memcpy(staging->data, data, size), size, stream->lane->handle) &&
         flow_pinned_mark_use(staging, stream, error);
}

typedef struct {
  FlowCudaStream *stream;
  CUdeviceptr target;
  const char *data;
  gsize size;
  FlowTasks pieces;
  GError *error; /* atomic: the first */
} Upload;

static void upload_pieces(gpointer data, G_GNUC_UNUSED FlowTasks *copiers, G_GNUC_UNUSED guint worker) {
  Upload *upload = data;
  FLOW_GPU_SCOPE(upload->stream->gpu);
  GError *error = NULL;
  for (guint piece = 0; !error && flow_tasks_claim(&upload->pieces, &piece);) {
    gsize done = (gsize)piece * FLOW_STAGING_BYTES;
    upload_piece(upload->stream, upload->target + done, upload->data + done,
                 MIN(upload->size - done, FLOW_STAGING_BYTES), &error);
  }
  if (!error)
    return;
  flow_tasks_cancel(&upload->pieces);
  if (!g_atomic_pointer_compare_and_exchange(&upload->error, NULL, error))
    g_error_free(error);
}

FlowStorage *flow_cuda_upload(FlowStream *base, const void *data, gsize size, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  g_autoptr(FlowStorage) storage = flow_cuda_allocate(stream, size, error);
  if (!storage)
    return NULL;
  guint n_pieces = (guint)((size + FLOW_STAGING_BYTES - 1) / FLOW_STAGING_BYTES);
  Upload upload = {stream, flow_cuda_pointer(storage), data, size, .pieces.count = n_pieces};
  if (base->run && n_pieces >= 2 * PIECES_A_COPIER)
    base->run(upload_pieces, &upload, MIN(n_pieces / PIECES_A_COPIER, MOST_COPIERS), (double)size / 8);
  else
    upload_pieces(&upload, NULL, 0);
  if (upload.error) {
    g_propagate_error(error, upload.error);
    return NULL;
  }
  flow_cuda_publish(storage);
  flow_stats_report(base, FLOW_STAT_UPLOAD, NULL, NULL, (gint64)size);
  return g_steal_pointer(&storage);
}

/* A place in the bytes of all the sources, taken one after another. */
typedef struct {
  guint source;
  gsize offset;
} Cursor;

typedef struct {
  FlowCudaStream *stream;
  guint count;
  FlowStorage *const *sources;
  const gsize *sizes;
  void *const *targets;
  Cursor requested, received;
} Download;

/* Steps over the next piece of at most `room` bytes, and returns its size; 0 at the end. */
static gsize take_piece(const Download *download, Cursor *cursor, gsize room) {
  while (cursor->source < download->count && cursor->offset == download->sizes[cursor->source])
    *cursor = (Cursor){cursor->source + 1, 0};
  gsize size = cursor->source < download->count ? MIN(room, download->sizes[cursor->source] - cursor->offset) : 0;
  cursor->offset += size;
  return size;
}

static gboolean request(Download *download, FlowPinned *staging, GError **error) {
  Cursor *cursor = &download->requested;
  for (gsize used = 0, size; (size = take_piece(download, cursor, FLOW_STAGING_BYTES - used)); used += size)
    if (!FLOW_CUDA(error, cuMemcpyDtoHAsync, (char *)staging->data + used,
                   flow_cuda_pointer(download->sources[cursor->source]) + cursor->offset - size, size,
                   download->stream->lane->handle))
      return FALSE;
  return flow_pinned_mark_use(staging, download->stream, error);
}

static gboolean receive(Download *download, const FlowPinned *staging, GError **error) {
  if (!FLOW_CUDA(error, cuEventSynchronize, staging->event))
    return FALSE;
  Cursor *cursor = &download->received;
  for (gsize used = 0, size; (size = take_piece(download, cursor, FLOW_STAGING_BYTES - used)); used += size)
    memcpy((char *)download->targets[cursor->source] + cursor->offset - size, (char *)staging->data + used, size);
  return TRUE;
}

gboolean flow_cuda_download(FlowStream *base, guint count, FlowStorage *const *sources, const gsize *sizes,
                            void *const *targets, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  gsize total = 0;
  for (guint i = 0; i < count; i++) {
    total += sizes[i];
    if (!flow_cuda_acquire(stream, sources[i], error))
      return FALSE;
  }
  if (total == 0)
    return TRUE;

  /* One buffer is emptied while the next is filled. */
  gint64 began = flow_stats_clock();
  Download download = {stream, count, sources, sizes, .targets = targets};
  g_autoptr(FlowPinned) filled = NULL;
  for (gsize done = 0; done < total; done += FLOW_STAGING_BYTES) {
    g_autoptr(FlowPinned) earlier = g_steal_pointer(&filled);
    filled = flow_pinned_take_staging(stream, error);
    if (!filled || !request(&download, filled, error) || (earlier && !receive(&download, earlier, error)))
      return FALSE;
  }
  if (!receive(&download, filled, error))
    return FALSE;
  flow_stats_report(base, FLOW_STAT_DOWNLOAD, NULL, NULL, (gint64)total);
  flow_stats_report(base, FLOW_STAT_WAIT, NULL, NULL, flow_stats_clock() - began);
  return TRUE;
}

static gboolean copy_span(FlowCudaStream *stream, CUdeviceptr target, const FlowSpan *span, GError **error) {
  if (!span->storage)
    return FLOW_CUDA(error, cuMemsetD32Async, target, 0, span->size / 4, stream->lane->handle);
  return flow_cuda_acquire(stream, span->storage, error) &&
         FLOW_CUDA(error, cuMemcpyDtoDAsync, target, flow_cuda_pointer(span->storage) + span->offset, span->size,
                   stream->lane->handle);
}

FlowStorage *flow_cuda_concatenate(FlowStream *base, const FlowSpan *spans, guint count, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  g_autoptr(FlowStorage) storage = flow_cuda_allocate(stream, flow_spans_size(spans, count), error);
  if (!storage)
    return NULL;
  gsize done = 0;
  for (guint i = 0; i < count; done += spans[i++].size)
    if (spans[i].size > 0 && !copy_span(stream, flow_cuda_pointer(storage) + done, &spans[i], error))
      return NULL;
  flow_cuda_publish(storage);
  return g_steal_pointer(&storage);
}
