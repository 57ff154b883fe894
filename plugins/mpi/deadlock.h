/* Finds the deadlock of rank order behind another exchange. A rank that waits for its turn stops taking rows from that
 * exchange, which then cannot end on the ranks that it waits for. Both halves of that can be seen on the one rank. */
#pragma once

#include <gst/gst.h>

#include "plugins/mpi/channel.h"

G_BEGIN_DECLS

/* For the receiver: waits while the channel waits for earlier ranks, and fails if that would be for ever. */
gboolean flow_deadlock_watch(GstElement *exchange, FlowChannel *channel, GError **error);
/* For an exchange's source pad. FALSE if the query should go on upstream, as any of another kind does. */
gboolean flow_deadlock_answer(GstQuery *query, GstElement *exchange, FlowChannel *channel);

G_END_DECLS
