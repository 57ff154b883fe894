/* Reducers and numberers as steps of a workspace. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* Gives a reducer these roots for each row, unless there are none. It is made if it is NULL. */
void flow_work_reduce(FlowWorkspace *work, FlowReducer **reducer, const FlowReduction *reduction, gint64 rows,
                      const FlowRef *roots);
/* Frees the reducer, and gives an array for each word of its records, which are not dense. NULL has no records. */
FlowArrays *flow_work_take_records(FlowWorkspace *work, FlowReducer **reducer, const FlowReduction *reduction);

/* Waits for the greatest value that each u64 has in any row; 0 after a failure. */
const guint64 *flow_work_maxima(FlowWorkspace *work, gint64 rows, const FlowRef *values, guint count);

/* The number, from 0, of each kept row's key, as a u32. `roots` are the predicate and the key's words. The numberer is
 * made if it is NULL. Waits. */
FlowRef flow_work_number(FlowWorkspace *work, FlowNumberer **numberer, guint n_key_words, gint64 rows,
                         const FlowRef *roots);

G_END_DECLS
