/* flow_fold_combine() as nodes, for records that a graph has looked up. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* The words of two records' folds, combined. The records have no key, and no affine fold. */
FlowRef *flow_work_combine(FlowWorkspace *work, const FlowReduction *reduction, const FlowRef *a, const FlowRef *b);

G_END_DECLS
