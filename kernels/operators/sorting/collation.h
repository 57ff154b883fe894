/* Turns strings into integers that sort as they do, by their places among the strings of a reference. Two strings
 * compare rightly if at least one is in the reference. Tables are kept until a dictionary changes. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  FlowDictionary *reference, *from;
  guint32 *sorted; /* the reference's codes */
  FlowArray table; /* by the codes of `from` */
} FlowCollation;

void flow_collation_set_reference(FlowCollation *collation, FlowDictionary *reference);
/* A u32, for a code in `from`. */
FlowRef flow_collate(FlowCollation *collation, FlowWorkspace *work, FlowRef code, FlowDictionary *from);
void flow_collation_clear(FlowCollation *collation);

G_END_DECLS
