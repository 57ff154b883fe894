/* One stream's letters on one rank: those that wait to go to each rank, and those that have come. Three threads meet
 * here. Upstream's sends, the element's own receives, and the courier moves letters to and from MPI. A letter to this
 * rank goes no further than its outbox. Both sides are bounded, so a slow receiver slows its senders. */
#pragma once

#include "kernels/operators/exchange/parcel.h"
#include "plugins/mpi/depot.h"

G_BEGIN_DECLS

/* About how many bytes may wait on each side. */
#define FLOW_CHANNEL_BYTES ((gsize)1 << 25)

typedef enum {
  FLOW_LETTER_COLUMNS, /* the head is the text of the sender's caps */
  FLOW_LETTER_GAP,     /* to this rank only: its input has begun */
  FLOW_LETTER_ROWS,
  FLOW_LETTER_PACE, /* see FlowSenderNews */
  /* Each rank's last letter to each other is one of these two. */
  FLOW_LETTER_END,
  FLOW_LETTER_QUIT, /* the head is the reason */
} FlowLetterKind;

/* What travels with a letter's parcel. */
typedef struct {
  FlowLetterKind kind;
  gboolean is_mixed; /* see FlowSenderNews */
  gboolean is_from_gpu;
} FlowLabel;

typedef struct {
  FlowLabel label;
  guint rank;        /* that it goes to, or came from */
  FlowParcel parcel; /* a body on a GPU is a depot's block */
  FlowBatch *batch;  /* in its place, within a rank */
  gsize cost;        /* against FLOW_CHANNEL_BYTES */
} FlowLetter;

FlowLetter *flow_letter_new(FlowLabel label, guint rank);
void flow_letter_free(FlowLetter *letter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowLetter, flow_letter_free)

typedef enum { FLOW_TO_ROOT, FLOW_TO_ALL, FLOW_TO_KEY, FLOW_TO_SELF } FlowAddressing;

typedef struct {
  FlowAddressing to;
  gboolean is_in_rank_order;
  FlowDepot *depot;
  void (*ring)(void); /* called when there is news for the courier */
} FlowChannelSettings;

typedef struct FlowChannel FlowChannel;

FlowChannel *flow_channel_new(const FlowChannelSettings *settings);
FlowChannel *flow_channel_ref(FlowChannel *channel);
void flow_channel_unref(FlowChannel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowChannel, flow_channel_unref)
const FlowChannelSettings *flow_channel_settings(const FlowChannel *channel);

/* For the sender */

/* Whether that rank takes this one's rows, and has not had enough. */
gboolean flow_channel_is_wanted_by(FlowChannel *channel, guint rank);
gboolean flow_channel_is_wanted(FlowChannel *channel);
/* Takes the letter. Rows wait for room. FALSE once the channel is closed. */
gboolean flow_channel_send(FlowChannel *channel, FlowLetter *letter);

/* For the receiver */

/* Waits until `deadline` for all ranks to open their channels. If one has not, and this is open, gives its rank. */
gboolean flow_channel_find_missing(FlowChannel *channel, gint64 deadline, guint *rank);
/* Waits until there is no need to wait for earlier ranks before receiving, and gives FALSE. Or gives TRUE if it finds
 * the sender waiting for them too, at which it looks once in each `period`. */
gboolean flow_channel_find_stall(FlowChannel *channel, GTimeSpan period);
/* Waits for a letter, none of which comes before all ranks have opened their channels. `*letter` is left NULL once all
 * have ended and have taken what this one sent. FALSE if it is closed, with an error if that is another rank's doing.
 */
gboolean flow_channel_receive(FlowChannel *channel, FlowLetter **letter, GError **error);

/* For any thread */

/* That rank, which may be this one, wants no more rows. */
void flow_channel_note_enough(FlowChannel *channel, guint rank);
gboolean flow_channel_is_closed(FlowChannel *channel);
/* Whether some rank's sender can go no further until this rank's receiver does. */
gboolean flow_channel_is_jammed(FlowChannel *channel);
void flow_channel_await_closing(FlowChannel *channel);
/* These three close it, unless it is closed. The first is for an error that an element of this rank has posted. */
void flow_channel_abort(FlowChannel *channel, const char *element, const char *message);
/* The other ranks fail only if they lose rows by it. */
void flow_channel_stop(FlowChannel *channel);
/* The receiver, here and on the other ranks, gets the reason as its error. */
void flow_channel_fail(FlowChannel *channel, const char *reason);

/* For the courier */

typedef struct {
  gboolean is_closed, has_enough;
  const char *reason; /* or NULL if it was closed with no loss; it lasts as long as the channel */
  gsize inbox_cost;
} FlowChannelState;

FlowChannelState flow_channel_get_state(FlowChannel *channel);
void flow_channel_note_opened(FlowChannel *channel, guint rank);
/* The next letter to another rank, or NULL. It takes up room until it is settled. */
FlowLetter *flow_channel_collect(FlowChannel *channel, guint rank);
/* These two take the letter. */
void flow_channel_settle(FlowChannel *channel, FlowLetter *letter);
void flow_channel_deliver(FlowChannel *channel, FlowLetter *letter);
/* Nothing more will go to or come from the other ranks. */
void flow_channel_note_done(FlowChannel *channel);

G_END_DECLS
