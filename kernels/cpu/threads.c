#include "kernels/cpu/threads.h"

#include "common/batch/budget.h"
#include "kernels/cpu/processor.h"

/* Nanoseconds of work that repay waking a thread. */
static const double worthwhile_cost = 50e3;

typedef struct {
  GList link; /* in the queue while `joined` is below `wanted` */
  FlowWorker function;
  gpointer data;
  FlowTasks tasks;
  FlowBudget *budget;            /* the caller's */
  guint wanted, joined, running; /* threads of the pool */
  GCond finished;
} Job;

/* Its threads start when a job first wants them, and last as long as the process. */
static struct {
  GMutex lock;
  GCond work;
  GQueue jobs;
  guint threads;
} pool;

G_NORETURN static gpointer serve(G_GNUC_UNUSED gpointer unused) {
  g_mutex_lock(&pool.lock);
  for (;;) {
    while (!pool.jobs.head)
      g_cond_wait(&pool.work, &pool.lock);
    Job *job = pool.jobs.head->data;
    guint worker = ++job->joined;
    job->running++;
    if (job->joined == job->wanted)
      g_queue_unlink(&pool.jobs, &job->link);
    else
      g_cond_signal(&pool.work);
    g_mutex_unlock(&pool.lock);
    flow_budget_make_current(job->budget);
    job->function(job->data, &job->tasks, worker);
    g_mutex_lock(&pool.lock);
    if (--job->running == 0)
      g_cond_signal(&job->finished);
  }
}

static void offer(Job *job) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);
  while (pool.threads < job->wanted) {
    GThread *thread = g_thread_try_new("flow-worker", serve, NULL, NULL);
    if (!thread)
      break; /* the job is done by fewer */
    g_thread_unref(thread);
    pool.threads++;
  }
  g_queue_push_tail_link(&pool.jobs, &job->link);
  /* Each thread that joins wakes another, so the caller starts on its own share sooner. */
  for (guint woken = 0; woken < MIN(job->wanted, 4); woken++)
    g_cond_signal(&pool.work);
}

static void withdraw(Job *job) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);
  if (job->joined < job->wanted)
    g_queue_unlink(&pool.jobs, &job->link);
  while (job->running > 0)
    g_cond_wait(&job->finished, &pool.lock);
}

void flow_threads_run(FlowWorker function, gpointer data, guint n_tasks, double cost) {
  Job job = {.link.data = &job, .function = function, .data = data, .tasks.count = n_tasks};
  guint most = MIN(flow_processor()->threads, n_tasks);
  guint workers = (guint)MIN(cost / worthwhile_cost, most);
  if (workers <= 1) {
    function(data, &job.tasks, 0);
    return;
  }
  job.wanted = workers - 1;
  job.budget = flow_budget_current();
  g_cond_init(&job.finished);
  offer(&job);
  function(data, &job.tasks, 0);
  withdraw(&job);
  g_cond_clear(&job.finished);
}
