#include "kernels/cuda/media/reaper.h"

typedef struct {
  FlowLoan loan;
  FlowGpu *gpu;
  FlowLane *lane;
  CUevent event; /* NULL if it is left to the thread to make one */
  gboolean is_due;
} Debt;

static struct {
  GMutex lock;
  GCond added, repaid;
  GQueue debts; /* the first stays here until it has been repaid */
  GThread *thread;
} reaper;

/* NULL if it fails. */
static CUevent record_event(const FlowLane *lane) {
  CUevent event = NULL;
  if (FLOW_CUDA_MAKE(NULL, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC) &&
      !FLOW_CUDA(NULL, cuEventRecord, event, lane->handle))
    g_clear_pointer(&event, flow_driver.cuEventDestroy);
  return event;
}

/* Returns whether the first debt's work has still to be waited for. That wait then serves those that it marks. */
static gboolean take_debt(Debt **first) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reaper.lock);
  while (g_queue_is_empty(&reaper.debts))
    g_cond_wait(&reaper.added, &reaper.lock);
  *first = g_queue_peek_head(&reaper.debts);
  if ((*first)->is_due)
    return FALSE;
  for (const GList *link = reaper.debts.head; link && !(*first)->event; link = link->next) {
    Debt *debt = link->data;
    debt->is_due |= !debt->event && debt->lane == (*first)->lane;
  }
  return TRUE;
}

/* If this fails the GPU has, which its next user reports. */
static void wait_for_work(const Debt *debt) {
  FLOW_GPU_SCOPE(debt->gpu);
  CUevent event = debt->event ? debt->event : record_event(debt->lane);
  if (!event || flow_driver.cuEventSynchronize(event) != CUDA_SUCCESS)
    flow_driver.cuCtxSynchronize();
  g_clear_pointer(&event, flow_driver.cuEventDestroy);
}

static gpointer reap(G_GNUC_UNUSED gpointer unused) {
  for (;;) {
    Debt *debt = NULL;
    if (take_debt(&debt))
      wait_for_work(debt);
    debt->loan.release(debt->loan.owner);
    g_mutex_lock(&reaper.lock);
    g_free(g_queue_pop_head(&reaper.debts));
    g_cond_broadcast(&reaper.repaid);
    g_mutex_unlock(&reaper.lock);
  }
  return NULL;
}

void flow_reaper_add(FlowGpu *gpu, FlowLane *lane, FlowLoan loan) {
  Debt debt = {loan, gpu, lane, flow_loan_is_small(loan) ? NULL : record_event(lane), FALSE};
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reaper.lock);
  if (!reaper.thread)
    reaper.thread = g_thread_new("flow-reaper", reap, NULL);
  g_queue_push_tail(&reaper.debts, g_memdup2(&debt, sizeof debt));
  g_cond_signal(&reaper.added);
}

static guint count_debts(gconstpointer borrower) {
  guint count = 0;
  for (const GList *link = reaper.debts.head; link; link = link->next)
    count += ((const Debt *)link->data)->loan.borrower == borrower;
  return count;
}

gboolean flow_reaper_wait(gconstpointer borrower, guint most) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reaper.lock);
  gboolean has_waited = FALSE;
  /* An application's release may free the borrower. */
  for (; count_debts(borrower) > most && g_thread_self() != reaper.thread; has_waited = TRUE)
    g_cond_wait(&reaper.repaid, &reaper.lock);
  return has_waited;
}
