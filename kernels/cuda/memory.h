/* Device memory from the GPU's stream-ordered pool. Storage knows the lane that wrote it and the lanes that read it, so
 * events are recorded only between different lanes, and it goes back to the pool after the last of them.
 * These need the GPU's context to be current; dropping a reference does not. */
#pragma once

#include "kernels/cuda/media/reaper.h"
#include "kernels/cuda/stream.h"

G_BEGIN_DECLS

/* Uninitialised. Only this stream may use it until it is published. */
FlowStorage *flow_cuda_allocate(FlowCudaStream *stream, gsize size, GError **error);
/* Another library's memory, which is given back after its last reader. It needs publishing only if this stream has been
 * made to wait for its writer. */
FlowStorage *flow_cuda_wrap(FlowCudaStream *stream, guint8 *data, gsize size, FlowLoan loan);
/* Storage over a part of `whole`, or other memory of its loan, which is ordered and given back with `whole`. */
FlowStorage *flow_cuda_alias(FlowStorage *whole, guint8 *data, gsize size);
/* Returns new, published storage, written on this stream. */
typedef FlowStorage *(*FlowCudaMaker)(FlowCudaStream *stream, FlowStorage *source, gconstpointer data, GError **error);
/* Storage of `size` bytes that is made from `source` by the first stream to acquire it, if any does. Until then it has
 * no address. `data` must last as long as the process. */
FlowStorage *flow_cuda_defer(FlowStorage *source, gsize size, FlowCudaMaker make, gconstpointer data);
/* Sets every 32-bit word. */
gboolean flow_cuda_fill(FlowCudaStream *stream, FlowStorage *storage, guint32 word, GError **error);
/* All work that writes it has been given to the stream that allocated it. */
void flow_cuda_publish(FlowStorage *storage);
/* Publishes storage, which may be NULL, or else drops it. */
void flow_cuda_hand_over(FlowStorage **storage, gboolean is_written);
/* The stream's next work reads it. */
gboolean flow_cuda_acquire(FlowCudaStream *stream, FlowStorage *storage, GError **error);
/* Replaces storage by a copy of its first `size` bytes, if that frees most of a large allocation. */
gboolean flow_cuda_shrink(FlowCudaStream *stream, FlowStorage **storage, gsize size, GError **error);

static inline CUdeviceptr flow_cuda_pointer(const FlowStorage *storage) {
  return (CUdeviceptr)storage->data;
}

G_END_DECLS
