#include "plugins/io/read-ahead.h"

/* Two batches wait, or more if they are so small that waking a thread for each would cost more than making it. */
enum { LEAST_BATCHES = 2, MOST_BATCHES = 64, SMALL_BYTES = 4 << 20 };

struct FlowReadAhead {
  const FlowReadAheadHooks *hooks;
  gpointer owner;
  GThread *thread;

  GMutex lock;
  GCond changed;
  GQueue batches;
  guint64 bytes;
  gboolean has_ended, is_stopping, is_interrupted, is_awaited;
  GError *error; /* comes after the batches */
};

FlowReadAhead *flow_read_ahead_new(const FlowReadAheadHooks *hooks, gpointer owner) {
  FlowReadAhead *ahead = g_new(FlowReadAhead, 1);
  *ahead = (FlowReadAhead){.hooks = hooks, .owner = owner};
  g_mutex_init(&ahead->lock);
  g_cond_init(&ahead->changed);
  return ahead;
}

static void set_flag(FlowReadAhead *ahead, gboolean *flag, gboolean value) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ahead->lock);
  *flag = value;
  g_cond_broadcast(&ahead->changed);
}

void flow_read_ahead_free(FlowReadAhead *ahead) {
  set_flag(ahead, &ahead->is_stopping, TRUE);
  if (ahead->thread)
    g_thread_join(ahead->thread);
  g_queue_clear_full(&ahead->batches, (GDestroyNotify)flow_batch_unref);
  g_clear_error(&ahead->error);
  g_cond_clear(&ahead->changed);
  g_mutex_clear(&ahead->lock);
  g_free(ahead);
}

void flow_read_ahead_interrupt(FlowReadAhead *ahead, gboolean is_interrupted) {
  set_flag(ahead, &ahead->is_interrupted, is_interrupted);
}

static gboolean must_wait(const FlowReadAhead *ahead) {
  guint count = ahead->batches.length;
  return !ahead->is_stopping && count >= (ahead->bytes < SMALL_BYTES ? MOST_BATCHES : LEAST_BATCHES);
}

/* These two hold the lock, except around the hooks. */
static void wait_for_room(FlowReadAhead *ahead) {
  for (gboolean has_chores = TRUE; has_chores && must_wait(ahead);) {
    g_mutex_unlock(&ahead->lock);
    has_chores = ahead->hooks->use_spare_time(ahead->owner);
    g_mutex_lock(&ahead->lock);
  }
  while (must_wait(ahead))
    g_cond_wait(&ahead->changed, &ahead->lock);
}

static void make_one(FlowReadAhead *ahead) {
  gboolean is_awaited = ahead->is_awaited && g_queue_is_empty(&ahead->batches);
  FlowBatch *batch = NULL;
  GError *error = NULL;
  g_mutex_unlock(&ahead->lock);
  FlowRead result = ahead->hooks->make(ahead->owner, is_awaited, &batch, &error);
  g_mutex_lock(&ahead->lock);
  if (batch) {
    g_queue_push_tail(&ahead->batches, batch);
    ahead->bytes += flow_batch_bytes(batch);
  }
  ahead->error = error;
  ahead->has_ended = result == FLOW_READ_END || result == FLOW_READ_FAILED;
  if (batch || ahead->has_ended)
    g_cond_broadcast(&ahead->changed);
}

static gpointer run(gpointer data) {
  FlowReadAhead *ahead = data;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ahead->lock);
  while (!ahead->is_stopping && !ahead->has_ended) {
    make_one(ahead);
    if (!ahead->has_ended)
      wait_for_room(ahead);
  }
  return NULL;
}

gboolean flow_read_ahead_take(FlowReadAhead *ahead, FlowBatch **batch, GError **error) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ahead->lock);
  if (!ahead->thread)
    ahead->thread = g_thread_new("flow-reader", run, ahead);
  ahead->is_awaited = TRUE;
  while (g_queue_is_empty(&ahead->batches) && !ahead->has_ended && !ahead->is_interrupted)
    g_cond_wait(&ahead->changed, &ahead->lock);
  ahead->is_awaited = FALSE;
  if (ahead->is_interrupted)
    return FALSE;
  *batch = g_queue_pop_head(&ahead->batches);
  if (*batch) {
    ahead->bytes -= flow_batch_bytes(*batch);
    g_cond_broadcast(&ahead->changed);
  } else if (ahead->error) {
    g_propagate_error(error, g_error_copy(ahead->error));
  }
  return *batch || !ahead->error;
}
