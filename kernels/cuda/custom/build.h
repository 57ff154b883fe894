/* Turns a user's file into a loaded kernel, by way of the caches that the project's own kernels use. */
#pragma once

#include "kernels/cuda/custom/file.h"
#include "kernels/cuda/kernel.h"

G_BEGIN_DECLS

struct FlowCustomKernel {
  const FlowCustomFile *file;
  const char *function; /* interned, for statistics */
  char *source;         /* the file's text, then the check of the signature */
  char *signature;      /* for errors */
  char *identity;       /* a digest of all that is compiled, but for the compiler and its options */
  guint n_arguments;
  FlowArgument arguments[]; /* without their names */
};

/* The GPU's context must be current. */
FlowKernel *flow_custom_kernel_get(FlowCudaStream *stream, const FlowCustomKernel *custom, GError **error);

G_END_DECLS
