#include "plugins/mpi/channel.h"

#include "common/types/error.h"
#include "common/types/job.h"

/* What a letter takes besides its rows, roughly. */
enum { LEAST_COST = 4096 };

typedef struct {
  GQueue outbox;
  gboolean has_opened, wants_rows;
} Peer;

struct FlowChannel {
  FlowChannelSettings settings;
  guint rank, size;

  GMutex lock;
  GCond changed;
  Peer *peers;
  gsize outbox_cost, inbox_cost;
  GQueue inbox;
  guint n_opened, n_wanting;
  guint n_ends_come; /* from other ranks, received or not */
  guint n_ended;     /* whose ends have been received; in rank order, also the rank whose turn it is */
  gboolean is_sender_waiting, took_own_last, has_enough, is_done, is_closed, must_report;
  char *reason;
};

#define LOCK(channel) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(channel)->lock)

FlowLetter *flow_letter_new(FlowLabel label, guint rank) {
  FlowLetter *letter = g_new(FlowLetter, 1);
  *letter = (FlowLetter){label, rank, .cost = LEAST_COST};
  return letter;
}

void flow_letter_free(FlowLetter *letter) {
  flow_parcel_clear(&letter->parcel);
  g_clear_pointer(&letter->batch, flow_batch_unref);
  g_free(letter);
}

FlowChannel *flow_channel_new(const FlowChannelSettings *settings) {
  FlowChannel *channel = g_atomic_rc_box_new(FlowChannel);
  const FlowJob *job = flow_job();
  *channel = (FlowChannel){
      *settings, job->rank, job->size, .peers = g_new0(Peer, job->size), .n_opened = 1, .is_done = job->size == 1};
  flow_depot_ref(settings->depot);
  g_mutex_init(&channel->lock);
  g_cond_init(&channel->changed);
  channel->peers[job->rank].has_opened = TRUE;
  for (guint rank = 0; rank < job->size; rank++) {
    Peer *peer = &channel->peers[rank];
    peer->wants_rows = settings->to == FLOW_TO_ROOT ? rank == 0 : settings->to != FLOW_TO_SELF || rank == job->rank;
    channel->n_wanting += peer->wants_rows;
  }
  return channel;
}

FlowChannel *flow_channel_ref(FlowChannel *channel) {
  return g_atomic_rc_box_acquire(channel);
}

static void drop_letters(FlowChannel *channel) {
  for (guint rank = 0; rank < channel->size; rank++)
    g_queue_clear_full(&channel->peers[rank].outbox, (GDestroyNotify)flow_letter_free);
  g_queue_clear_full(&channel->inbox, (GDestroyNotify)flow_letter_free);
  channel->inbox_cost = 0;
}

static void clear_channel(gpointer data) {
  FlowChannel *channel = data;
  drop_letters(channel);
  flow_depot_unref(channel->settings.depot);
  g_cond_clear(&channel->changed);
  g_mutex_clear(&channel->lock);
  g_free(channel->peers);
  g_free(channel->reason);
}

void flow_channel_unref(FlowChannel *channel) {
  g_atomic_rc_box_release_full(channel, clear_channel);
}

const FlowChannelSettings *flow_channel_settings(const FlowChannel *channel) {
  return &channel->settings;
}

static void ring(const FlowChannel *channel) {
  if (channel->size > 1)
    channel->settings.ring();
}

/* Sending */

gboolean flow_channel_is_wanted_by(FlowChannel *channel, guint rank) {
  LOCK(channel);
  return channel->peers[rank].wants_rows;
}

gboolean flow_channel_is_wanted(FlowChannel *channel) {
  LOCK(channel);
  return channel->n_wanting > 0;
}

gboolean flow_channel_send(FlowChannel *channel, FlowLetter *letter) {
  g_autoptr(FlowLetter) owned = letter;
  LOCK(channel);
  gboolean has_rows = letter->label.kind == FLOW_LETTER_ROWS || letter->label.kind == FLOW_LETTER_PACE;
  while (has_rows && !channel->is_closed && channel->outbox_cost >= FLOW_CHANNEL_BYTES) {
    channel->is_sender_waiting = TRUE;
    g_cond_wait(&channel->changed, &channel->lock);
    channel->is_sender_waiting = FALSE;
  }
  if (channel->is_closed)
    return FALSE;
  channel->outbox_cost += letter->cost;
  if (letter->rank == channel->rank)
    g_cond_broadcast(&channel->changed);
  else
    ring(channel);
  GQueue *outbox = &channel->peers[letter->rank].outbox;
  g_queue_push_tail(outbox, g_steal_pointer(&owned));
  return TRUE;
}

/* Receiving */

gboolean flow_channel_find_missing(FlowChannel *channel, gint64 deadline, guint *rank) {
  LOCK(channel);
  while (channel->n_opened < channel->size && !channel->is_closed) {
    if (g_get_monotonic_time() >= deadline) {
      for (*rank = 0; channel->peers[*rank].has_opened;)
        ++*rank;
      return TRUE;
    }
    g_cond_wait_until(&channel->changed, &channel->lock, deadline);
  }
  return FALSE;
}

/* Caps and a gap do not wait for their turn, since this rank's sinks need them to preroll. */
static gboolean may_take(const FlowChannel *channel, GQueue *letters) {
  const FlowLetter *letter = g_queue_peek_head(letters);
  return letter && (!channel->settings.is_in_rank_order || letter->rank == channel->n_ended ||
                    letter->label.kind == FLOW_LETTER_COLUMNS || letter->label.kind == FLOW_LETTER_GAP);
}

static gboolean awaits_earlier_ranks(FlowChannel *channel) {
  return channel->settings.is_in_rank_order && channel->n_ended < channel->rank && !channel->is_closed &&
         !may_take(channel, &channel->inbox) && !may_take(channel, &channel->peers[channel->rank].outbox);
}

gboolean flow_channel_find_stall(FlowChannel *channel, GTimeSpan period) {
  LOCK(channel);
  gint64 deadline = g_get_monotonic_time() + period;
  while (awaits_earlier_ranks(channel)) {
    if (g_get_monotonic_time() >= deadline) {
      if (channel->is_sender_waiting)
        return TRUE;
      deadline = g_get_monotonic_time() + period;
    }
    g_cond_wait_until(&channel->changed, &channel->lock, deadline);
  }
  return FALSE;
}

/* This rank's letters and the others' take turns. */
static FlowLetter *take_letter(FlowChannel *channel) {
  GQueue *own = &channel->peers[channel->rank].outbox;
  gboolean has_other = may_take(channel, &channel->inbox);
  gboolean takes_own = may_take(channel, own) && !(has_other && channel->took_own_last);
  if (channel->n_opened < channel->size || (!takes_own && !has_other))
    return NULL;
  FlowLetter *letter = g_queue_pop_head(takes_own ? own : &channel->inbox);
  *(takes_own ? &channel->outbox_cost : &channel->inbox_cost) -= letter->cost;
  channel->took_own_last = takes_own;
  channel->n_ended += letter->label.kind == FLOW_LETTER_END;
  if (takes_own)
    g_cond_broadcast(&channel->changed);
  else
    ring(channel);
  return letter;
}

static gboolean is_finished(const FlowChannel *channel) {
  return channel->is_done && channel->n_ended == channel->size;
}

gboolean flow_channel_receive(FlowChannel *channel, FlowLetter **letter, GError **error) {
  LOCK(channel);
  while (!channel->is_closed) {
    *letter = take_letter(channel);
    if (*letter || is_finished(channel))
      return TRUE;
    g_cond_wait(&channel->changed, &channel->lock);
  }
  return channel->must_report && flow_fail(error, FLOW_ERROR_READ, "%s", channel->reason);
}

gboolean flow_channel_is_jammed(FlowChannel *channel) {
  LOCK(channel);
  return (channel->inbox_cost >= FLOW_CHANNEL_BYTES && channel->n_ends_come < channel->size - 1) ||
         (channel->is_sender_waiting && channel->peers[channel->rank].outbox.length > 0);
}

/* Ending */

void flow_channel_note_enough(FlowChannel *channel, guint rank) {
  LOCK(channel);
  channel->n_wanting -= channel->peers[rank].wants_rows;
  channel->peers[rank].wants_rows = FALSE;
  channel->has_enough |= rank == channel->rank;
  ring(channel);
}

gboolean flow_channel_is_closed(FlowChannel *channel) {
  LOCK(channel);
  return channel->is_closed;
}

static void close_channel(FlowChannel *channel, const char *reason, gboolean must_report) {
  if (channel->is_closed)
    return;
  channel->is_closed = TRUE;
  channel->must_report = must_report;
  channel->reason = g_strdup(reason);
  drop_letters(channel);
  g_cond_broadcast(&channel->changed);
  ring(channel);
}

void flow_channel_await_closing(FlowChannel *channel) {
  LOCK(channel);
  while (!channel->is_closed)
    g_cond_wait(&channel->changed, &channel->lock);
}

void flow_channel_abort(FlowChannel *channel, const char *element, const char *message) {
  g_autofree char *reason = g_strdup_printf("Rank %u failed in %s: %s", channel->rank, element, message);
  LOCK(channel);
  close_channel(channel, reason, FALSE);
}

void flow_channel_stop(FlowChannel *channel) {
  g_autofree char *reason =
      g_strdup_printf("Rank %u was stopped or flushed before the stream had ended.", channel->rank);
  LOCK(channel);
  close_channel(channel, is_finished(channel) || channel->n_wanting == 0 ? NULL : reason, FALSE);
}

void flow_channel_fail(FlowChannel *channel, const char *reason) {
  LOCK(channel);
  close_channel(channel, reason, TRUE);
}

/* The courier's side */

FlowChannelState flow_channel_get_state(FlowChannel *channel) {
  LOCK(channel);
  return (FlowChannelState){channel->is_closed, channel->has_enough, channel->reason, channel->inbox_cost};
}

void flow_channel_note_opened(FlowChannel *channel, guint rank) {
  LOCK(channel);
  channel->peers[rank].has_opened = TRUE;
  channel->n_opened++;
  g_cond_broadcast(&channel->changed);
}

FlowLetter *flow_channel_collect(FlowChannel *channel, guint rank) {
  LOCK(channel);
  return g_queue_pop_head(&channel->peers[rank].outbox);
}

void flow_channel_settle(FlowChannel *channel, FlowLetter *letter) {
  gsize cost = letter->cost;
  flow_letter_free(letter);
  LOCK(channel);
  channel->outbox_cost -= MIN(cost, channel->outbox_cost);
  g_cond_broadcast(&channel->changed);
}

void flow_channel_deliver(FlowChannel *channel, FlowLetter *letter) {
  g_autoptr(FlowLetter) owned = letter;
  LOCK(channel);
  if (channel->is_closed)
    return;
  channel->inbox_cost += letter->cost;
  channel->n_ends_come += letter->label.kind == FLOW_LETTER_END;
  g_queue_push_tail(&channel->inbox, g_steal_pointer(&owned));
  g_cond_broadcast(&channel->changed);
}

void flow_channel_note_done(FlowChannel *channel) {
  LOCK(channel);
  channel->is_done = TRUE;
  g_cond_broadcast(&channel->changed);
}
