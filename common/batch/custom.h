/* The primitive that runs a user's own CUDA kernel, with a thread for each row. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

/* Users' kernels rely on this, so it cannot change. */
enum { FLOW_CUSTOM_THREADS = 256 };

/* A CUDA file as it was when it was read. It serves on every GPU. */
typedef struct FlowCustomFile FlowCustomFile;
/* A function of such a file, which outlives it, with the arguments that it must take. */
typedef struct FlowCustomKernel FlowCustomKernel;

typedef enum { FLOW_ARGUMENT_INPUT, FLOW_ARGUMENT_OUTPUT, FLOW_ARGUMENT_PARAMETER } FlowArgumentRole;

/* One of those that follow the number of rows. */
typedef struct {
  FlowArgumentRole role;
  FlowType type;    /* not a string */
  const char *name; /* for errors */
} FlowArgument;

struct FlowCustomMethods {
  FlowCustomFile *(*file_read)(const char *path, GError **error);
  void (*file_free)(FlowCustomFile *file);

  /* Compiles it for the stream's GPU, and fails unless it takes just these arguments. */
  FlowCustomKernel *(*kernel_new)(FlowStream *stream, const FlowCustomFile *file, const char *function,
                                  const FlowArgument *arguments, guint n_arguments, GError **error);
  void (*kernel_free)(FlowCustomKernel *kernel);

  /* On any GPU, for at least one row. There is a binding for each argument: an input's is dense, a parameter's is a
   * scalar, and an output's is given new storage, which the caller owns. On failure it leaves no storage. */
  gboolean (*launch)(FlowStream *stream, const FlowCustomKernel *kernel, gint64 rows, FlowBinding *bindings,
                     GError **error);
};

G_END_DECLS
