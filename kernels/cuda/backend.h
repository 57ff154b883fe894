/* The CUDA back end. Nothing of CUDA is loaded before one of these is called. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

/* An ordinal by which the ranks on a host take its GPUs in turn. */
#define FLOW_GPU_OF_RANK G_MAXUINT

/* Starts the device and loads the compiler in the background. */
void flow_cuda_prepare(guint ordinal);
/* Waits for that. A process must not exit while the driver is starting. */
void flow_cuda_finish_preparing(void);
/* On failure `*is_absent` tells a machine with no GPU from a GPU that cannot be used. */
FlowDevice *flow_cuda_open(guint ordinal, gboolean *is_absent, GError **error);

G_END_DECLS
