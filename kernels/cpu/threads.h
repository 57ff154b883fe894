/* One pool of threads for the whole process. Any number of callers may use it at once. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

G_BEGIN_DECLS

/* Numbered tasks, which workers claim in order. */
typedef struct {
  atomic_uint next;
  guint count;
} FlowTasks;

/* Claims tasks until none is left. `worker` is below flow_processor()->threads, and no other thread of this job has it.
 */
typedef void (*FlowWorker)(gpointer data, FlowTasks *tasks, guint worker);

/* Returns when all tasks are done. The caller is worker 0, and idle threads join it; it never waits for a busy one.
 * `cost` is a guess at the nanoseconds that one thread would need: a cheap job wakes few threads, or none. */
void flow_threads_run(FlowWorker function, gpointer data, guint n_tasks, double cost);

static inline gboolean flow_tasks_claim(FlowTasks *tasks, guint *task) {
  *task = atomic_fetch_add_explicit(&tasks->next, 1, memory_order_relaxed);
  return *task < tasks->count;
}

/* No more tasks will be claimed. */
static inline void flow_tasks_cancel(FlowTasks *tasks) {
  atomic_store(&tasks->next, tasks->count);
}

G_END_DECLS
