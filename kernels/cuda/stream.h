/* Streams of work on a GPU. But for the device methods, these need the GPU's context to be current. */
#pragma once

#include "common/batch/stats.h"
#include "kernels/cuda/gpu.h"

G_BEGIN_DECLS

enum { FLOW_MARKS = 4 };

typedef struct {
  FlowStream base;
  FlowGpu *gpu;
  FlowLane *lane;
  guint64 awaited[FLOW_MOST_LANES]; /* of each lane's `writes`, those that this stream already comes after */

  /* The host runs at most FLOW_MARKS marks ahead of the GPU. */
  CUevent marks[FLOW_MARKS];
  guint next_mark;
  double unmarked; /* work since the last mark, of which 1 makes a new one */

  gint64 longest_view; /* that it has stored */
  FlowStorage *tiles;  /* scratch for compactions */
  guint64 tile_mark;
  FlowStorage *cells; /* scratch for scans */
  guint32 cell_mark;
  GByteArray *identity; /* room for looking a kernel up */
  GQueue timings;       /* of launches that the tracer has not had yet */
} FlowCudaStream;

FlowStream *flow_cuda_stream_new(FlowDevice *device, GError **error);
void flow_cuda_stream_free(FlowStream *base);
gboolean flow_cuda_stream_wait(FlowStream *base, GError **error);

/* Later work on `waiter` comes after all that has been given to `other`. */
gboolean flow_lane_follow(FlowGpu *gpu, FlowLane *waiter, FlowLane *other, GError **error);
/* Likewise for any two CUDA streams of the GPU's context, by means of the lane's event. */
gboolean flow_lane_order(FlowGpu *gpu, FlowLane *lane, CUstream earlier, CUstream later, GError **error);
/* Holds the host back until `event`, if that has not happened yet. */
gboolean flow_cuda_stream_throttle(FlowCudaStream *stream, CUevent event, GError **error);

/* These go round each launch. `bytes` is the memory that it keeps in use. */
void flow_cuda_stream_begin_launch(FlowCudaStream *stream, const char *kernel, const char *trail, gint64 rows);
gboolean flow_cuda_stream_end_launch(FlowCudaStream *stream, gint64 rows, guint64 bytes, GError **error);

G_END_DECLS
