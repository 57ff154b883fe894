/* Counts of rows by cell as steps of a workspace, for histograms and order statistics, and their need of memory. */
#pragma once

#include "common/batch/counting.h"
#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* The system promises memory that it does not have, and then kills the process. So on the host this fails the workspace
 * if `bytes` that are about to be needed are over the element's limit. */
void flow_work_check_room(FlowWorkspace *work, guint64 bytes);

/* Fails the workspace if there cannot be so many counts. */
void flow_work_check_cells(FlowWorkspace *work, gint64 cells);
/* `counts` start as zeros. They then have at least `cells`, of which the new ones are 0. */
void flow_work_reserve_counts(FlowWorkspace *work, FlowCounts *counts, gint64 cells);
/* Counts the rows where `kept` holds. `cell` is any integer. */
void flow_work_count(FlowWorkspace *work, FlowCounts *counts, gint64 rows, FlowRef kept, FlowRef cell);
/* One array of u64s. It leaves `counts` as zeros. */
FlowArrays *flow_work_take_counts(FlowWorkspace *work, FlowCounts *counts);
void flow_counts_clear(FlowCounts *counts);

G_END_DECLS
