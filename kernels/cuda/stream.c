#include "kernels/cuda/stream.h"

#include "kernels/cuda/media/reaper.h"

typedef struct {
  CUevent begin, end;
  gboolean has_ended;
  FlowStat stat;
} Timing;

static FlowLane *take_lane(FlowGpu *gpu, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  FlowLane *lane = gpu->lanes;
  for (guint i = 1; i < FLOW_MOST_LANES; i++)
    if (gpu->lanes[i].users < lane->users)
      lane = &gpu->lanes[i];
  if ((!lane->handle && !FLOW_CUDA_MAKE(error, cuStreamCreate, &lane->handle, CU_STREAM_NON_BLOCKING)) ||
      (!lane->event && !FLOW_CUDA_MAKE(error, cuEventCreate, &lane->event, CU_EVENT_DISABLE_TIMING)))
    return NULL;
  lane->users++;
  return lane;
}

FlowStream *flow_cuda_stream_new(FlowDevice *device, GError **error) {
  FlowGpu *gpu = (FlowGpu *)device;
  FLOW_GPU_SCOPE(gpu);
  FlowLane *lane = take_lane(gpu, error);
  if (!lane)
    return NULL;
  FlowCudaStream *stream = g_new0(FlowCudaStream, 1);
  stream->gpu = gpu;
  stream->lane = lane;
  stream->identity = g_byte_array_new();
  return &stream->base;
}

static gint64 nanoseconds_between(CUevent begin, CUevent end) {
  float milliseconds = 0;
  flow_driver.cuEventElapsedTime(&milliseconds, begin, end);
  return (gint64)(milliseconds * 1e6);
}

static void start_clock(FlowCudaStream *stream) {
  FlowGpu *gpu = stream->gpu;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  if (gpu->epoch || !FLOW_CUDA_MAKE(NULL, cuEventCreate, &gpu->epoch, CU_EVENT_DEFAULT))
    return;
  flow_driver.cuEventRecord(gpu->epoch, stream->lane->handle);
  flow_driver.cuEventSynchronize(gpu->epoch);
}

static void free_timing(Timing *timing) {
  g_clear_pointer(&timing->begin, flow_driver.cuEventDestroy);
  g_clear_pointer(&timing->end, flow_driver.cuEventDestroy);
  g_free(timing);
}

static void deliver_timings(FlowCudaStream *stream, gboolean waits) {
  for (Timing *timing; (timing = g_queue_peek_head(&stream->timings));) {
    if (timing->has_ended) {
      if ((waits ? flow_driver.cuEventSynchronize : flow_driver.cuEventQuery)(timing->end) == CUDA_ERROR_NOT_READY)
        return;
      timing->stat.amount = nanoseconds_between(timing->begin, timing->end);
      timing->stat.began = nanoseconds_between(stream->gpu->epoch, timing->begin);
      flow_stats_deliver(&timing->stat);
    }
    free_timing(g_queue_pop_head(&stream->timings));
  }
}

void flow_cuda_stream_free(FlowStream *base) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  /* So that whoever lent it memory has that back once the pipeline has stopped. */
  flow_reaper_wait(stream, 0);
  FLOW_GPU_SCOPE(stream->gpu);
  deliver_timings(stream, TRUE);
  for (guint i = 0; i < FLOW_MARKS; i++)
    g_clear_pointer(&stream->marks[i], flow_driver.cuEventDestroy);
  g_mutex_lock(&stream->gpu->lock);
  stream->lane->users--;
  g_mutex_unlock(&stream->gpu->lock);
  g_clear_pointer(&stream->tiles, flow_storage_unref);
  g_clear_pointer(&stream->cells, flow_storage_unref);
  g_byte_array_unref(stream->identity);
  g_free(stream);
}

gboolean flow_cuda_stream_wait(FlowStream *base, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  gint64 began = flow_stats_clock();
  guint64 writes = stream->lane->writes;
  if (!FLOW_CUDA(error, cuStreamSynchronize, stream->lane->handle))
    return FALSE;
  stream->lane->finished = writes;
  flow_stats_report(base, FLOW_STAT_WAIT, NULL, NULL, flow_stats_clock() - began);
  deliver_timings(stream, FALSE);
  return TRUE;
}

gboolean flow_lane_order(FlowGpu *gpu, FlowLane *lane, CUstream earlier, CUstream later, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  return FLOW_CUDA(error, cuEventRecord, lane->event, earlier) &&
         FLOW_CUDA(error, cuStreamWaitEvent, later, lane->event, 0);
}

gboolean flow_lane_follow(FlowGpu *gpu, FlowLane *waiter, FlowLane *other, GError **error) {
  return flow_lane_order(gpu, other, other->handle, waiter->handle, error);
}

gboolean flow_cuda_stream_throttle(FlowCudaStream *stream, CUevent event, GError **error) {
  if (flow_driver.cuEventQuery(event) == CUDA_SUCCESS)
    return TRUE;
  gint64 began = flow_stats_clock();
  if (!FLOW_CUDA(error, cuEventSynchronize, event))
    return FALSE;
  flow_stats_report(&stream->base, FLOW_STAT_THROTTLE, NULL, NULL, flow_stats_clock() - began);
  return TRUE;
}

void flow_cuda_stream_begin_launch(FlowCudaStream *stream, const char *kernel, const char *trail, gint64 rows) {
  if (!flow_stats_enabled())
    return;
  flow_stats_report(&stream->base, FLOW_STAT_LAUNCH, kernel, trail, rows);
  start_clock(stream);
  Timing *timing = g_new0(Timing, 1);
  timing->stat = (FlowStat){FLOW_STAT_TIME, stream->base.device, stream->base.owner, kernel, .trail = trail};
  if (!FLOW_CUDA_MAKE(NULL, cuEventCreate, &timing->begin, CU_EVENT_DEFAULT) ||
      !FLOW_CUDA_MAKE(NULL, cuEventCreate, &timing->end, CU_EVENT_DEFAULT)) {
    free_timing(timing);
    return;
  }
  flow_driver.cuEventRecord(timing->begin, stream->lane->handle);
  g_queue_push_tail(&stream->timings, timing);
}

gboolean flow_cuda_stream_end_launch(FlowCudaStream *stream, gint64 rows, guint64 bytes, GError **error) {
  Timing *timing = g_queue_peek_tail(&stream->timings);
  if (timing && !timing->has_ended)
    timing->has_ended = flow_driver.cuEventRecord(timing->end, stream->lane->handle) == CUDA_SUCCESS;

  /* A mark comes after 64 launches, 2^30 rows or a 32nd of the memory. */
  stream->unmarked += 1.0 / 64 + (double)rows * 0x1p-30 + 32 * (double)bytes / (double)stream->gpu->base.memory;
  if (stream->unmarked < 1)
    return TRUE;
  stream->unmarked = 0;
  CUevent *mark = &stream->marks[stream->next_mark++ % FLOW_MARKS];
  if (!(*mark ? flow_cuda_stream_throttle(stream, *mark, error)
              : FLOW_CUDA_MAKE(error, cuEventCreate, mark, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC)))
    return FALSE;
  deliver_timings(stream, FALSE);
  return FLOW_CUDA(error, cuEventRecord, *mark, stream->lane->handle);
}
