/* Streams as queues of work, which runs only once the host waits for it or for something that comes after it.
 * Vector clocks say what comes after what. Whoever calls these holds the lock of calls.h. */
#pragma once

#include "tests/emulator/calls.h"

enum { MOST_STREAMS = 160 };

/* For each stream, how many pieces of its work. */
typedef struct {
  guint32 of[MOST_STREAMS];
} Clock;

typedef enum {
  WORK_BOOKKEEPING, /* an allocation or a release, which does not keep launches from overlapping */
  WORK_COPY,
  WORK_LAUNCH,
  WORK_OVERLAPPING_LAUNCH,
} WorkKind;

typedef struct {
  const char *name;
  CUstream stream;
  gsize place;     /* among the work of all streams */
  guint32 number;  /* in its stream, from 1 */
  guint32 settled; /* its stream's work up to this has ended even before an overlapping launch waits */
  Clock after;     /* what has certainly ended before it, or before it has waited */
  void (*run)(gpointer data);
  gpointer data;
  GDestroyNotify destroy;
} Work;

struct CUstream_st {
  CUcontext context;
  guint index;
  Clock clock; /* what its next work comes after */
  guint32 settled, n_run;
  guint n_queries;
  GQueue pending;
};

/* The work that is running, and a number that is greater for each. */
extern const Work *running_work;
extern guint64 running_serial;

CUstream queue_new(void);
/* The stream itself, or for CU_STREAM_LEGACY the context's default one, which orders nothing but its own work. */
CUstream queue_resolve(CUstream stream);
/* Returns the work's number. `run` and `destroy` may be NULL. */
guint32 queue_work(CUstream stream, WorkKind kind, const char *name, void (*run)(gpointer), gpointer data,
                   GDestroyNotify destroy);

void clock_merge(Clock *clock, const Clock *other);
/* All the work that has been given to a context's streams or, for NULL, to any. */
Clock clock_of_context(CUcontext context);
gboolean clock_has_run(const Clock *clock);
/* Runs that work and nothing else. The host does not learn that it has ended. */
void clock_run(const Clock *clock);
/* Runs it, and puts all later work after it. */
void clock_wait(const Clock *clock);
/* clock_run() for the work of clock_of_context(). */
void run_context(CUcontext context);
