/* Pinned host memory, which is slow to allocate and so is kept for reuse. These need the GPU's context to be current.
 */
#pragma once

#include "kernels/cuda/stream.h"

G_BEGIN_DECLS

typedef struct {
  FlowGpu *gpu;
  GQueue *home;
  void *data;    /* the GPU can use this address too */
  CUevent event; /* after the last work that used it */
} FlowPinned;

enum { FLOW_STAGING_BYTES = 1 << 20, FLOW_MAILBOX_BYTES = 64 };

/* A buffer for copies. There are few, so this holds the host back while all are on their way to the GPU. */
FlowPinned *flow_pinned_take_staging(FlowCudaStream *stream, GError **error);
/* A few bytes for a kernel to write a size or a flag to. */
FlowPinned *flow_pinned_take_mailbox(FlowCudaStream *stream, GError **error);
/* Waits until a kernel has replaced the -1 in a mailbox by a count, which may be well before the kernel ends. */
gboolean flow_pinned_wait_for_count(const FlowPinned *mailbox, FlowCudaStream *stream, gint64 *count, GError **error);
/* Call this before giving it back if the stream may not have finished with it. */
gboolean flow_pinned_mark_use(FlowPinned *pinned, FlowCudaStream *stream, GError **error);
void flow_pinned_give_back(FlowPinned *pinned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowPinned, flow_pinned_give_back)

G_END_DECLS
