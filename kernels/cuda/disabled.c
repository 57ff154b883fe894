/* Stands for the CUDA back end in a build without it. */
#include "kernels/cuda/backend.h"

#include "common/types/error.h"

void flow_cuda_prepare(G_GNUC_UNUSED guint ordinal) {}

void flow_cuda_finish_preparing(void) {}

FlowDevice *flow_cuda_open(G_GNUC_UNUSED guint ordinal, gboolean *is_absent, GError **error) {
  *is_absent = !g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS);
  flow_fail(error, FLOW_ERROR_DEVICE, "This build of gst-dataflow has no CUDA back end. Build it with -Dcuda=enabled.");
  return NULL;
}
