/* A thread that gives borrowed memory back once the GPU has finished with it. A host callback could not, since it may
 * not call CUDA, and waiting for the next buffer would starve a pool that has no other. */
#pragma once

#include "kernels/cuda/gpu.h"

G_BEGIN_DECLS

typedef struct {
  gconstpointer borrower;
  GDestroyNotify release;
  gpointer owner;
  gsize size;
} FlowLoan;

/* An event costs more than the work on so few bytes. Such loans share one that the thread records, a little later. */
static inline gboolean flow_loan_is_small(FlowLoan loan) {
  return loan.size <= 1 << 20;
}

/* Releases the loan after all that has been given to the lane. Needs the GPU's context to be current. */
void flow_reaper_add(FlowGpu *gpu, FlowLane *lane, FlowLoan loan);
/* Blocks while it has more than `most` loans of this borrower. Returns whether it had to. */
gboolean flow_reaper_wait(gconstpointer borrower, guint most);

G_END_DECLS
