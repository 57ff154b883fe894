/* A thread that makes batches a little ahead of the one that takes them, so that reading and parsing overlap with
 * upload and with the elements downstream. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

typedef struct FlowReadAhead FlowReadAhead;

/* Both run on that thread, and return within a fraction of a second. */
typedef struct {
  /* `is_awaited` says that the taker has nothing else to do. Anything but a batch, an end or a failure is tried again.
   */
  FlowRead (*make)(gpointer owner, gboolean is_awaited, FlowBatch **batch, GError **error);
  /* For when it is as far ahead as it may be. FALSE if there is nothing to do. */
  gboolean (*use_spare_time)(gpointer owner);
} FlowReadAheadHooks;

FlowReadAhead *flow_read_ahead_new(const FlowReadAheadHooks *hooks, gpointer owner);
/* Stops the thread, and drops what it has made. */
void flow_read_ahead_free(FlowReadAhead *ahead);

/* Waits for the next batch, and leaves `*batch` NULL at the end. FALSE with no error if it is interrupted. The first
 * call starts the thread. */
gboolean flow_read_ahead_take(FlowReadAhead *ahead, FlowBatch **batch, GError **error);
/* For any thread. */
void flow_read_ahead_interrupt(FlowReadAhead *ahead, gboolean is_interrupted);

G_END_DECLS
