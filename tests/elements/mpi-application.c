/* An application that plays a pipeline under mpirun, and says on standard output how each run ended.
 *
 *   flow-mpi-application HOW PIPELINE
 *
 * HOW is one of these. Its exit status is 0 whatever the pipeline does, so that mpirun kills no rank.
 *
 *   multiple  initialises MPI for threads, and plays the pipeline twice, beside messages of its own
 *   single    initialises MPI with no threads
 *   unaware   never calls MPI
 *   stops     likewise, and rank 1 stops its pipeline at the first buffer that is posted
 *   skips     initialises MPI, and rank 1 plays the pipeline once where the others play it twice
 */
#include <gst/gst.h>
#include <mpi.h>
#include <stdio.h>

static gint is_past_ready; /* atomic */

/* This and the next use MPI's profiling interface. It changes the environment, so no pipeline may be running. */
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  int result = PMPI_Init_thread(argc, argv, required, provided);
  if (g_atomic_int_get(&is_past_ready))
    (void)fputs("MPI was started beside the pipeline.\n", stderr);
  return result;
}

/* The plugin must have taken every message before it frees its communicator. */
int MPI_Comm_free(MPI_Comm *comm) {
  int has_message = FALSE;
  MPI_Barrier(*comm);
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, *comm, &has_message, MPI_STATUS_IGNORE);
  if (has_message)
    (void)fputs("A message was never received.\n", stderr);
  return PMPI_Comm_free(comm);
}

static void play(GstElement *pipeline, const char *rank, GstMessageType also) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_READY);
  g_atomic_int_set(&is_past_ready, TRUE);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | also);
  g_autoptr(GError) error = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
    gst_message_parse_error(message, &error, NULL);
  printf("rank %s: %s\n", rank, error ? error->message : GST_MESSAGE_TYPE_NAME(message));
  (void)fflush(stdout);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

/* A receive for any message would take one of the exchange's, if that used MPI_COMM_WORLD. */
static void play_beside_messages(GstElement *pipeline, const char *name) {
  int rank = 0;
  int size = 0;
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  play(pipeline, name, 0);
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  g_assert_cmpint(received, ==, (rank + size - 1) % size);
  play(pipeline, name, 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  g_assert(argc == 3);
  const char *how = argv[1];
  const char *rank = g_getenv("OMPI_COMM_WORLD_RANK") ? g_getenv("OMPI_COMM_WORLD_RANK") : "0";
  gboolean is_rank_1 = g_str_equal(rank, "1");
  gboolean calls_mpi = !g_str_equal(how, "unaware") && !g_str_equal(how, "stops");
  if (calls_mpi)
    MPI_Init_thread(NULL, NULL, g_str_equal(how, "single") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &(int){0});
  gst_init(NULL, NULL);
  g_autoptr(GError) error = NULL;
  GstElement *pipeline = gst_parse_launch(argv[2], &error);
  g_assert_no_error(error);
  if (g_str_equal(how, "multiple"))
    play_beside_messages(pipeline, rank);
  else
    play(pipeline, rank, g_str_equal(how, "stops") && is_rank_1 ? GST_MESSAGE_ELEMENT : 0);
  if (g_str_equal(how, "skips") && !is_rank_1)
    play(pipeline, rank, 0);
  gst_object_unref(pipeline);
  if (calls_mpi)
    MPI_Finalize();
  gst_deinit();
  return 0;
}
