/* Steps of a workspace that histograms and order statistics share. */
#pragma once

#include "common/batch/counting.h"
#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* A workspace for a part of the work of `outer`, so that its arrays are freed sooner. If that has failed, so has it. */
FlowWorkspace *flow_work_begin_part(const FlowWorkspace *outer);
/* Frees the part, whose failure becomes the outer workspace's. Gives `result`, unless that is NULL, as its own. */
FlowArrays *flow_work_end_part(FlowWorkspace *outer, FlowWorkspace *part, const FlowArrays *result);

/* Makes an array that is not yet filled share another's values. */
void flow_arrays_share(FlowArrays *arrays, guint index, const FlowArray *array);

/* The system promises memory that it does not have, and then kills the process. So on the host this fails the workspace
 * if `bytes` are more than half of what the process may use. `advice` is a sentence or two on what needs them. */
void flow_work_check_room(FlowWorkspace *work, guint64 bytes, const char *advice);

/* Fails the workspace if there cannot be so many counts. */
void flow_work_check_cells(FlowWorkspace *work, gint64 cells);
/* `counts` start as zeros. They then have at least `cells`, of which the new ones are 0. */
void flow_work_reserve_counts(FlowWorkspace *work, FlowCounts *counts, gint64 cells);
/* Counts the rows where `kept` holds. `cell` is any integer. */
void flow_work_count(FlowWorkspace *work, FlowCounts *counts, gint64 rows, FlowRef kept, FlowRef cell);
/* One array of u64s. It leaves `counts` as zeros. */
FlowArrays *flow_work_take_counts(FlowWorkspace *work, FlowCounts *counts);
void flow_counts_clear(FlowCounts *counts);

/* One array: the sum of a u64 over the rows up to and with each. */
FlowArrays *flow_work_accumulate(FlowWorkspace *work, gint64 rows, FlowRef word);
/* Gives a reducer these roots for each row, unless there are none. It is made if it is NULL. */
void flow_work_reduce(FlowWorkspace *work, FlowReducer **reducer, const FlowReduction *reduction, gint64 rows,
                      const FlowRef *roots);
/* Frees the reducer, and gives an array for each word of its records, which are not dense. NULL has no records. */
FlowArrays *flow_work_take_records(FlowWorkspace *work, FlowReducer **reducer, const FlowReduction *reduction);

/* The number, from 0, of each kept row's key, as a u32. `roots` are the predicate and the key's words. The numberer is
 * made if it is NULL. Waits. */
FlowRef flow_work_number(FlowWorkspace *work, FlowNumberer **numberer, guint n_key_words, gint64 rows,
                         const FlowRef *roots);

G_END_DECLS
