/* What the media elements need of libgstcuda, GStreamer's library for video in CUDA memory. The optional plugin
 * `dataflowcuda` provides it, so that the others do not depend on that library. Devices here are GPUs. */
#pragma once

#include <gst/video/video.h>

#include "common/batch/lending.h"

G_BEGIN_DECLS

#define FLOW_CUDA_MEMORY "memory:CUDAMemory"
#define FLOW_CUDA_CONTEXT "gst.cuda.context"

typedef struct {
  /* Answers a query for FLOW_CUDA_CONTEXT with the device's own, so that frames are made where its kernels reach. */
  gboolean (*share_context)(GstElement *element, GstQuery *query, FlowDevice *device);
  /* How the frame lies in the memory; NULL if that is not CUDA memory. */
  const GstVideoInfo *(*get_info)(GstMemory *memory);
  /* Maps CUDA memory for the device. If it is of another context, this waits for its pending work. */
  gboolean (*map)(GstMemory *memory, GstMapFlags flags, FlowDevice *device, GstMapInfo *map, FlowForeignMemory *mapped);
  /* A configured pool of frames in the device's context, or NULL. */
  GstBufferPool *(*new_pool)(FlowDevice *device, GstCaps *caps, guint size);
} FlowCudaBridge;

/* For that plugin, when it is loaded. */
void flow_cuda_bridge_set(const FlowCudaBridge *bridge);
/* Whether it is installed. This does not load it. */
gboolean flow_cuda_bridge_exists(void);
/* NULL if it cannot be loaded. */
const FlowCudaBridge *flow_cuda_bridge_get(void);
/* If the query is for FLOW_CUDA_CONTEXT and `device_name` names a GPU, answers it and returns TRUE. */
gboolean flow_cuda_bridge_answer(GstElement *element, GstQuery *query, const char *device_name);

G_END_DECLS
