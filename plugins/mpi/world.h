/* MPI's beginning and end in this process, and the communicator that all exchanges share. */
#pragma once

#include <glib.h>
#include <mpi.h>

G_BEGIN_DECLS

/* Whether MPI has been initialised. Before it is joined, only the application can have done that. */
gboolean flow_world_has_begun(void);
/* Initialises MPI if need be, and gives a copy of MPI_COMM_WORLD. It waits for all ranks. `before_end` is called at the
 * start of MPI_Finalize(), whoever calls that. Once it has succeeded it must not be called again. */
gboolean flow_world_join(void (*before_end)(void), MPI_Comm *communicator, GError **error);
/* Whether it was the plugin that initialised MPI, and so must finalise it. */
gboolean flow_world_is_ours(void);
/* Whether MPI takes addresses of GPU memory. FALSE before it has been joined. */
gboolean flow_world_is_cuda_aware(void);
/* Whether a call has succeeded. */
gboolean flow_mpi_check(int result, GError **error);

G_END_DECLS
