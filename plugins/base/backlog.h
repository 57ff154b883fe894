/* What may wait on the inputs of a confluence: what joins a backlog, when an input is held back, and when it is too
 * much. For the thread whose turn it is. */
#pragma once

#include "plugins/base/confluence.h"

G_BEGIN_DECLS

/* Finds out again which inputs also meet elsewhere, and so cannot wait for each other. */
void flow_backlog_trace(FlowConfluence *self);
/* Takes a buffer or a serialized event. */
void flow_backlog_receive(FlowConfluence *self, FlowTributary *input, GstMiniObject *item);
/* Whether the input is so far ahead that its next buffer should wait. */
gboolean flow_backlog_holds_back(FlowConfluence *self, const FlowTributary *input);
/* Fails where waiting for the wanted input would never end, or would use up all memory. */
gboolean flow_backlog_check(const FlowConfluence *self, GError **error);

G_END_DECLS
