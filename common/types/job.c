#include "common/types/job.h"

#include "common/types/decimal.h"
#include "common/types/error.h"

/* The names of a launcher's variables. The last two may be NULL. */
typedef struct {
  const char *rank, *size, *local_rank, *local_size;
} Launcher;

/* mpirun may itself run under Slurm, so it comes first. */
static const Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", NULL},
};

static FlowJob job = {0, 1, 0, 1};
static GError *failure;

/* Leaves `*number` alone if it returns FALSE. */
static gboolean read_variable(const char *name, guint least, guint most, guint *number) {
  const char *text = name ? g_getenv(name) : NULL;
  guint64 value = 0;
  if (!text || !flow_decimal_parse_within(text, least, most, &value))
    return FALSE;
  *number = (guint)value;
  return TRUE;
}

static void read_launcher(const Launcher *launcher) {
  FlowJob read = job;
  if (!read_variable(launcher->size, 1, G_MAXINT, &read.size) ||
      !read_variable(launcher->rank, 0, read.size - 1, &read.rank)) {
    flow_fail(&failure, FLOW_ERROR_SETTING, "%s and %s must be this process's rank and the number of ranks.",
              launcher->rank, launcher->size);
    return;
  }
  read_variable(launcher->local_rank, 0, read.size - 1, &read.local_rank);
  read_variable(launcher->local_size, 1, read.size, &read.local_size);
  job = read;
}

static gpointer read_environment(G_GNUC_UNUSED gpointer unused) {
  for (gsize i = 0; i < G_N_ELEMENTS(launchers); i++) {
    if (g_getenv(launchers[i].size)) {
      read_launcher(&launchers[i]);
      return NULL;
    }
  }
  guint rank = 0;
  if (read_variable("PMIX_RANK", 1, G_MAXINT, &rank))
    flow_fail(&failure, FLOW_ERROR_SETTING,
              "This is rank %u of a job whose launcher does not say how many ranks there are. Start it with mpirun.",
              rank);
  return NULL;
}

const FlowJob *flow_job(void) {
  static GOnce once = G_ONCE_INIT;
  g_once(&once, read_environment, NULL);
  return &job;
}

gboolean flow_job_check(GError **error) {
  flow_job();
  if (failure)
    g_propagate_error(error, g_error_copy(failure));
  return !failure;
}

char *flow_job_fill_in_rank(const char *location) {
  g_autofree char *rank = g_strdup_printf("%u", flow_job()->rank);
  GString *name = g_string_new(location);
  g_string_replace(name, FLOW_RANK_MARK, rank, 0);
  return g_string_free(name, FALSE);
}
