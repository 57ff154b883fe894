/* The parameters of the kernels for mixtures. Compiled as C for the host, and as CUDA C++. */
#ifndef FLOW_MIXTURE_LAUNCH_H
#define FLOW_MIXTURE_LAUNCH_H

#include "common/batch/gaussians.h"

typedef struct {
  FlowMixtureShape shape;
  FlowMixtureHead *head; /* and so the whole state */
  void *log_densities;   /* of each row */
  flow_i32 *components;  /* of each row; null if the densities are only for the E step */

  /* The E step. The rows are dealt out in shares, and a block takes one share for one group of components. */
  flow_f64 *partials; /* for each share, each component's sums */
  int started;        /* how many shares have sums already */
  int group_size, groups;

  FlowMixtureRule rule;
} FlowMixtureLaunch;

/* The narrow E step puts this many of its threads' sums together at once. */
enum { FLOW_MIXTURE_SUMS_AT_ONCE = 8 };

#endif
