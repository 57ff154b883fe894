/* Adds the columns that a user's own CUDA kernel writes. */
#pragma once

#include "common/batch/custom.h"
#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef struct {
  const FlowCustomFile *file; /* outlives the transform */
  const char *function;
  const char *inputs; /* a list of expressions, or NULL */
  const FlowSchema *outputs;
} FlowCustomSettings;

/* These check what needs no schema. */
gboolean flow_custom_check_function(const char *function, GError **error);
FlowSchema *flow_custom_parse_outputs(const char *text, GError **error);

/* Compiles the kernel for the GPU of `stream`, which is not kept. The transform works on any GPU, but not on the CPU.
 */
FlowTransform *flow_custom_new(FlowSchema *input, const FlowCustomSettings *settings, FlowParameters *parameters,
                               FlowStream *stream, GError **error);

G_END_DECLS
