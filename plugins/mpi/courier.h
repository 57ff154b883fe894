/* The one thread that calls MPI for all of a process's exchanges. Open MPI makes progress only within its calls, so
 * without this a rank that is busy computing would hold up the others. */
#pragma once

#include "plugins/mpi/channel.h"

G_BEGIN_DECLS

/* Starts MPI, unless the application has. That waits for every rank. */
void flow_courier_prepare(void);
/* Joins the channel to those of the same name on the other ranks: the first to each rank's first, and so on. `terms`
 * must be the same on all. If the application has initialised MPI, the first call waits for every rank to make one. */
gboolean flow_courier_connect(FlowChannel *channel, const char *name, const char *terms, GError **error);
/* For a channel's settings. */
void flow_courier_ring(void);

G_END_DECLS
