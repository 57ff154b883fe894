/* Host memory that is used again: storage, because the system takes longer to supply fresh pages than a kernel takes to
 * fill them; and the tables that workers make and drop, of which malloc() would keep a heap for each thread. What is
 * freed is kept, up to a bound, only while something holds the cache. */
#pragma once

#include "common/batch/storage.h"

G_BEGIN_DECLS

void flow_cpu_memory_hold(void);
void flow_cpu_memory_release(void);
/* Like flow_storage_new_host(), for `count` values of `size` bytes. It also fails for a large amount that the system
 * would promise but could not supply. */
FlowStorage *flow_cpu_memory_new(gint64 count, gsize size, GError **error);

/* For a table, in huge pages if it is large; NULL if the system has too little. */
void *flow_cpu_memory_take(gsize size);
void *flow_cpu_memory_take_zeros(gsize size);
/* `size` is what was asked for. `data` may be NULL. */
void flow_cpu_memory_give_back(void *data, gsize size);

/* About how much more the process could use, with what the cache keeps. It reads the system's files, so is slow. */
guint64 flow_cpu_memory_room(void);

G_END_DECLS
