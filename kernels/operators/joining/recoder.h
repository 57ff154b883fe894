/* Turns the codes of one dictionary into those of another, by a table that is kept until either changes. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

#define FLOW_NO_CODE G_MAXUINT32

/* Starts as zeros. */
typedef struct {
  FlowDictionary *from, *to;
  FlowArray table;
} FlowRecoder;

/* The code in `to` of the string that has `code` in `from`, or FLOW_NO_CODE if it is not there. */
FlowRef flow_recode(FlowRecoder *recoder, FlowWorkspace *work, FlowRef code, FlowDictionary *from, FlowDictionary *to);
void flow_recoder_clear(FlowRecoder *recoder);

G_END_DECLS
