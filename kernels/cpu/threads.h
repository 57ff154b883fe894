/* One pool of threads for the whole process. Any number of callers may use it at once. */
#pragma once

#include "common/batch/tasks.h"

#include <stdatomic.h>

G_BEGIN_DECLS

/* Returns when all tasks are done. The caller is worker 0, and idle threads join it, up to flow_processor()->threads in
 * all; it never waits for a busy one. `cost` is a guess at the nanoseconds that one thread would need: a cheap job
 * wakes few threads, or none. */
void flow_threads_run(FlowWorker function, gpointer data, guint n_tasks, double cost);

G_END_DECLS
