/* One GPU, with its primary context and what all its streams share. */
#pragma once

#include "common/batch/device.h"
#include "kernels/cuda/driver.h"

#include <stdatomic.h>

G_BEGIN_DECLS

/* A CUDA stream. It lasts as long as the process, and serves several FlowStreams only if there are more than 64. */
typedef struct {
  CUstream handle;
  CUevent event; /* for making another lane wait; used under the GPU's lock */
  guint users;
  _Atomic guint64 writes;   /* counts the storage published on it, and its waits for other lanes */
  _Atomic guint64 finished; /* as many of those as are known to be complete */
} FlowLane;

enum { FLOW_MOST_LANES = 64 };

typedef struct {
  FlowDevice base;
  guint ordinal;
  CUcontext context;
  CUmemoryPool pool;
  char *target; /* the compiler's option */
  int capability, multiprocessors, threads_per_multiprocessor;
  int shared_bytes;     /* the most that a block can ask for */
  gboolean can_overlap; /* launches on one stream */

  GMutex lock; /* for all below */
  FlowLane lanes[FLOW_MOST_LANES];
  GHashTable *kernels;
  guint64 kernel_uses;
  GSList *builds; /* the kernels that threads are building now */
  GCond build_has_ended;
  GQueue idle_staging, idle_mailboxes;
  guint n_staging;
  CUevent epoch; /* from which the times of launches count */
} FlowGpu;

/* Needs a loaded and initialised driver. Fills all but `base.backend`. */
FlowGpu *flow_gpu_new(guint ordinal, GError **error);

/* Makes the GPU's context current until the end of the block, then restores the caller's. A failure here shows in the
 * next call. */
#define FLOW_GPU_SCOPE(gpu)                                                                                            \
  G_GNUC_UNUSED __attribute__((cleanup(flow_gpu_leave))) const CUresult entered_gpu =                                  \
      flow_driver.cuCtxPushCurrent((gpu)->context)

static inline void flow_gpu_leave(const CUresult *entered) {
  CUcontext ours;
  if (*entered == CUDA_SUCCESS)
    flow_driver.cuCtxPopCurrent(&ours);
}

G_END_DECLS
