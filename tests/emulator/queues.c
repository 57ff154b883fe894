#include "tests/emulator/queues.h"

const Work *running_work;
guint64 running_serial;

static struct CUstream_st streams[MOST_STREAMS];
static guint n_streams;
static gsize n_queued;
static Clock seen_by_host;

CUstream queue_new(void) {
  if (n_streams == MOST_STREAMS)
    fault("Streams are made and not reused.");
  streams[n_streams] = (struct CUstream_st){current_context(), .index = n_streams};
  return &streams[n_streams++];
}

CUstream queue_resolve(CUstream stream) {
  static CUstream defaults[N_DEVICES];
  if (stream != CU_STREAM_LEGACY)
    return stream;
  CUstream *known = &defaults[current_context() - contexts];
  return *known ? *known : (*known = queue_new());
}

guint32 queue_work(CUstream stream, WorkKind kind, const char *name, void (*run)(gpointer), gpointer data,
                   GDestroyNotify destroy) {
  if (!stream)
    fault("%s was given to the default stream, which the application may be using.", name);
  check_context(stream->context, "stream");
  clock_merge(&stream->clock, &seen_by_host);
  guint32 last = stream->clock.of[stream->index];
  stream->settled = MAX(stream->settled, seen_by_host.of[stream->index]);
  Work *work = g_new(Work, 1);
  guint32 settled = kind == WORK_OVERLAPPING_LAUNCH ? stream->settled : last;
  *work = (Work){name, stream, ++n_queued, last + 1, settled, stream->clock, run, data, destroy};
  g_queue_push_tail(&stream->pending, work);

  stream->clock.of[stream->index] = work->number;
  if (kind == WORK_LAUNCH)
    stream->settled = last;
  else if (kind == WORK_COPY || (kind == WORK_BOOKKEEPING && stream->settled == last))
    stream->settled = work->number;
  return work->number;
}

void clock_merge(Clock *clock, const Clock *other) {
  for (guint i = 0; i < n_streams; i++)
    clock->of[i] = MAX(clock->of[i], other->of[i]);
}

Clock clock_of_context(CUcontext context) {
  Clock clock = {0};
  for (guint i = 0; i < n_streams; i++)
    if (!context || streams[i].context == context)
      clock_merge(&clock, &streams[i].clock);
  return clock;
}

gboolean clock_has_run(const Clock *clock) {
  for (guint i = 0; i < n_streams; i++)
    if (streams[i].n_run < clock->of[i])
      return FALSE;
  return TRUE;
}

static void run_next(CUstream stream) {
  g_autofree Work *work = g_queue_pop_head(&stream->pending);
  clock_run(&work->after);
  running_work = work;
  running_serial++;
  if (work->run && !stream->context->has_crashed)
    work->run(work->data);
  if (work->destroy)
    work->destroy(work->data);
  running_work = NULL;
  stream->n_run++;
}

void clock_run(const Clock *clock) {
  for (guint i = 0; i < n_streams; i++)
    while (streams[i].n_run < clock->of[i])
      run_next(&streams[i]);
}

void run_context(CUcontext context) {
  Clock all = clock_of_context(context);
  clock_run(&all);
}

void clock_wait(const Clock *clock) {
  clock_run(clock);
  clock_merge(&seen_by_host, clock);
}
