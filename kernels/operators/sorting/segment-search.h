/* Nodes that find a row's segment, among segments that are not interleaved. */
#pragma once

#include "common/batch/sorting.h"

G_BEGIN_DECLS

/* The number of the row's segment, and its place in that. */
FlowRef flow_work_segment(FlowWorkspace *work, const FlowSegments *segments, FlowRef *place);
/* The number of the segment of any of their `rows` rows. It may run a step. */
FlowRef flow_work_find_segment(FlowWorkspace *work, const FlowSegments *segments, gint64 rows, FlowRef row);

G_END_DECLS
