/* This process's place in a parallel job, as its launcher has put it in the environment. Reading that starts no MPI,
 * so shards, devices and threads can follow it in any build. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* With no launcher, the one rank of a job of one. */
typedef struct {
  guint rank, size;
  guint local_rank, local_size; /* among the ranks on this host */
} FlowJob;

const FlowJob *flow_job(void);
/* Fails if there is a launcher whose word cannot be read. flow_job() is then a job of one. */
gboolean flow_job_check(GError **error);

/* What a file's name holds to give each rank a file of its own. */
#define FLOW_RANK_MARK "{rank}"

/* A new string, with the rank in the place of each FLOW_RANK_MARK. */
char *flow_job_fill_in_rank(const char *location);

G_END_DECLS
