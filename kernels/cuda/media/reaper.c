#include "kernels/cuda/media/reaper.h"

typedef struct {
  FlowLoan loan;
  FlowGpu *gpu;
  CUevent event;
} Debt;

static struct {
  GMutex lock;
  GCond added, repaid;
  GQueue debts; /* the first stays here until it has been repaid */
  GThread *thread;
} reaper;

static Debt *wait_for_debt(void) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reaper.lock);
  while (g_queue_is_empty(&reaper.debts))
    g_cond_wait(&reaper.added, &reaper.lock);
  return g_queue_peek_head(&reaper.debts);
}

/* If this fails the GPU has, which its next user reports. */
static void wait_for_work(const Debt *debt) {
  FLOW_GPU_SCOPE(debt->gpu);
  if (flow_driver.cuEventSynchronize(debt->event) != CUDA_SUCCESS)
    flow_driver.cuCtxSynchronize();
  flow_driver.cuEventDestroy(debt->event);
}

static gpointer reap(G_GNUC_UNUSED gpointer unused) {
  for (;;) {
    const Debt *debt = wait_for_debt();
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
  Debt debt = {loan, gpu, NULL};
  if (!FLOW_CUDA(NULL, cuEventCreate, &debt.event, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC) ||
      !FLOW_CUDA(NULL, cuEventRecord, debt.event, lane->handle)) {
    g_clear_pointer(&debt.event, flow_driver.cuEventDestroy);
    flow_driver.cuCtxSynchronize();
    loan.release(loan.owner);
    return;
  }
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
