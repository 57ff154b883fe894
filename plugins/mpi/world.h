/* MPI's beginning and end in this process, and the communicator that all exchanges share. */
#pragma once

#include <glib.h>
#include <mpi.h>

G_BEGIN_DECLS

/* Called once, as MPI is about to be finalised or, with `is_abrupt`, as the process exits with a failure. It returns
 * whether MPI is in a state to be finalised. */
typedef gboolean (*FlowFarewell)(gboolean is_abrupt);

/* Initialises MPI, unless the application has, and gives a copy of MPI_COMM_WORLD. It waits for all ranks. Once it has
 * succeeded it must not be called again. */
gboolean flow_world_join(FlowFarewell farewell, MPI_Comm *communicator, GError **error);
/* Whether MPI takes addresses of GPU memory. FALSE before it has been joined. */
gboolean flow_world_is_cuda_aware(void);
/* Whether a call has succeeded. */
gboolean flow_mpi_check(int result, GError **error);

G_END_DECLS
