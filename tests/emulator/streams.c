/* The driver's calls for streams and events. */
#include "tests/emulator/queues.h"

/* A host that polls must see the work end some time. */
enum { QUERIES_TO_RUN = 3 };

struct CUevent_st {
  CUcontext context;
  Clock clock;
  guint n_queries;
};

/* Their addresses are inverted, so that LeakSanitizer still finds an event that the product has lost. */
static GHashTable *live_events;

static gpointer disguise(CUevent event) {
  return (gpointer) ~(guintptr)event;
}

static CUevent check_event(CUevent event) {
  if (!live_events || !g_hash_table_contains(live_events, disguise(event)))
    fault("An event was used that had been destroyed, or never made.");
  return event;
}

/* Of a wait, during which a kernel may have trapped. */
static CUresult outcome(void) {
  return current_context()->has_crashed ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

static CUresult query(const Clock *clock, guint *n_queries) {
  if (clock_has_run(clock)) {
    clock_wait(clock);
    return CUDA_SUCCESS;
  }
  if (++*n_queries % QUERIES_TO_RUN == 0)
    clock_run(clock);
  return CUDA_ERROR_NOT_READY;
}

CUresult cuCtxSynchronize(void) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  Clock all = clock_of_context(current_context());
  clock_wait(&all);
  return outcome();
}

CUresult cuStreamCreate(CUstream *phStream, G_GNUC_UNUSED unsigned Flags) {
  BEGIN_MAKING(phStream);
  *phStream = queue_new();
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  hStream = queue_resolve(hStream);
  return query(&hStream->clock, &hStream->n_queries);
}

CUresult cuStreamSynchronize(CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  if (hStream)
    clock_wait(&hStream->clock);
  return outcome();
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, G_GNUC_UNUSED unsigned Flags) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  clock_merge(&queue_resolve(hStream)->clock, &check_event(hEvent)->clock);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, G_GNUC_UNUSED unsigned Flags) {
  BEGIN_MAKING(phEvent);
  if (!live_events)
    live_events = g_hash_table_new(NULL, NULL);
  *phEvent = g_new0(struct CUevent_st, 1);
  (*phEvent)->context = current_context();
  g_hash_table_add(live_events, disguise(*phEvent));
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
  BEGIN_RELEASE();
  g_hash_table_remove(live_events, disguise(check_event(hEvent)));
  g_free(hEvent);
  return call.result;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  hStream = queue_resolve(hStream);
  if (check_event(hEvent)->context != hStream->context)
    fault("An event was recorded on another device's stream.");
  hEvent->clock = hStream->clock;
  hEvent->n_queries = 0;
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  return query(&check_event(hEvent)->clock, &hEvent->n_queries);
}

CUresult cuEventSynchronize(CUevent hEvent) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  clock_wait(&check_event(hEvent)->clock);
  return outcome();
}

/* No time is given that could be taken for a GPU's. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  *pMilliseconds = 0;
  return clock_has_run(&check_event(hStart)->clock) && clock_has_run(&check_event(hEnd)->clock) ? CUDA_SUCCESS
                                                                                                : CUDA_ERROR_NOT_READY;
}
