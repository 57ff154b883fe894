#include "plugins/mpi/world.h"

#include "common/types/error.h"
#include "common/types/job.h"

#include <dlfcn.h>

static struct {
  void (*before_end)(void);
  MPI_Comm communicator;
  gboolean is_ours;
  gint is_cuda_aware; /* atomic */
} world;

gboolean flow_mpi_check(int result, GError **error) {
  if (result == MPI_SUCCESS)
    return TRUE;
  char text[MPI_MAX_ERROR_STRING] = "";
  MPI_Error_string(result, text, &(int){0});
  return flow_fail(error, FLOW_ERROR_READ, "MPI failed on rank %u: %s.", flow_job()->rank, text);
}

/* MPI_Finalize() begins by deleting the attributes of MPI_COMM_SELF. */
static int before_finalizing(G_GNUC_UNUSED MPI_Comm self, G_GNUC_UNUSED int key, G_GNUC_UNUSED void *value,
                             G_GNUC_UNUSED void *data) {
  world.before_end();
  return MPI_Comm_free(&world.communicator);
}

gboolean flow_world_has_begun(void) {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  return is_initialized;
}

static gboolean initialize(GError **error) {
  gboolean is_initialized = flow_world_has_begun();
  int is_finalized = 0;
  int level = MPI_THREAD_SINGLE;
  MPI_Finalized(&is_finalized);
  if (is_finalized)
    return flow_fail(error, FLOW_ERROR_SETTING, "The application has finalised MPI, so no more rows can be exchanged.");
  world.is_ours |= !is_initialized;
  if (!flow_mpi_check(
          is_initialized ? MPI_Query_thread(&level) : MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level), error))
    return FALSE;
  return level == MPI_THREAD_MULTIPLE ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "An exchange calls MPI from a thread of its own, which MPI was not initialised for. In place of "
                   "MPI_Init(), call MPI_Init_thread() with MPI_THREAD_MULTIPLE.");
}

/* Shards have followed the launcher. Under another MPI's, Open MPI would take each rank for a job of its own. */
static gboolean check_job(GError **error) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const FlowJob *job = flow_job();
  return ((guint)rank == job->rank && (guint)size == job->size) ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "The launcher made this rank %u of %u, but to Open MPI it is rank %d of %d. Start the job with Open "
                   "MPI's own mpirun.",
                   job->rank, job->size, rank, size);
}

/* The library at run time need not be the one that this was built with. */
static gboolean ask_about_cuda(void) {
  int (*ask)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  return ask && ask() && g_strcmp0(g_getenv("GST_FLOW_MPI_DIRECT"), "0") != 0;
}

gboolean flow_world_join(void (*before_end)(void), MPI_Comm *communicator, GError **error) {
  int key = MPI_KEYVAL_INVALID;
  world.before_end = before_end;
  if (!initialize(error) || !check_job(error) ||
      !flow_mpi_check(MPI_Comm_dup(MPI_COMM_WORLD, &world.communicator), error) ||
      !flow_mpi_check(MPI_Comm_set_errhandler(world.communicator, MPI_ERRORS_RETURN), error) ||
      !flow_mpi_check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, before_finalizing, &key, NULL), error) ||
      !flow_mpi_check(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL), error))
    return FALSE;
  MPI_Comm_free_keyval(&key);
  g_atomic_int_set(&world.is_cuda_aware, ask_about_cuda());
  *communicator = world.communicator;
  return TRUE;
}

gboolean flow_world_is_ours(void) {
  return world.is_ours;
}

gboolean flow_world_is_cuda_aware(void) {
  return g_atomic_int_get(&world.is_cuda_aware);
}
