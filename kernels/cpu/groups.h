/* The records of a keyed reduction.
 *
 * Each worker folds rows into a table of its own, which is all that a few keys need. When that outgrows the cache, the
 * worker moves its records to shared tables, each of which has a lock and takes a part of the hashes. So a key is held
 * once, apart from a bounded number for each worker. Which rows meet first depends on timing, and so do floats' last
 * bits. */
#pragma once

#include "kernels/cpu/states.h"

G_BEGIN_DECLS

typedef struct FlowCpuGroups FlowCpuGroups;

/* The reduction outlives it. */
FlowCpuGroups *flow_cpu_groups_new(const FlowReduction *reduction);
void flow_cpu_groups_free(FlowCpuGroups *groups);

/* Workers may call this at the same time. FALSE if there is no memory; the groups have then lost rows. */
gboolean flow_cpu_groups_add(FlowCpuGroups *groups, const FlowFolding *folding);
/* Sets the error for that, and returns FALSE. */
gboolean flow_cpu_groups_fail(const FlowCpuGroups *groups, GError **error);
void flow_cpu_groups_visit(FlowCpuGroups *groups, guint word, FlowWordVisitor *visitor);
gboolean flow_cpu_groups_finish(FlowCpuGroups *groups, FlowRecords *records, GError **error);

G_END_DECLS
