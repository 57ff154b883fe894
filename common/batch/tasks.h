/* Work that several threads share. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Numbered tasks, which workers claim in order. */
typedef struct {
  guint next; /* atomic */
  guint count;
} FlowTasks;

/* Claims tasks until none is left. `worker` is below the number of threads, and no other thread of this job has it. */
typedef void (*FlowWorker)(gpointer data, FlowTasks *tasks, guint worker);

/* Returns when all tasks are done. `cost` is a guess at the nanoseconds that one thread would need. */
typedef void (*FlowRunner)(FlowWorker function, gpointer data, guint n_tasks, double cost);

static inline gboolean flow_tasks_claim(FlowTasks *tasks, guint *task) {
  *task = __atomic_fetch_add(&tasks->next, 1, __ATOMIC_RELAXED);
  return *task < tasks->count;
}

/* No more tasks will be claimed. */
static inline void flow_tasks_cancel(FlowTasks *tasks) {
  __atomic_store_n(&tasks->next, tasks->count, __ATOMIC_SEQ_CST);
}

G_END_DECLS
