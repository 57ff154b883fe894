#include "plugins/mpi/wire.h"

#include "common/batch/lending.h"
#include "common/types/job.h"
#include "kernels/cpu/memory.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* To one rank: enough to cover a round trip. */
enum { MOST_FLIGHTS = 16 };
enum { HEAD, BODY };

/* It follows the head, which so keeps its alignment. */
typedef struct {
  FlowLabel label;
  gboolean is_direct; /* the body leaves a GPU */
  gint64 body_size;   /* -1 for none */
} Trailer;

/* A letter that MPI is sending or receiving. */
typedef struct {
  FlowLetter *letter;
  guint8 *head;
  MPI_Request requests[2];
} Flight;

typedef struct {
  FlowNotice *hello;      /* NULL until it has come */
  GQueue flights;         /* to it */
  gboolean has_sent_last; /* its last letter has been matched, or none will come */
  gboolean has_got_last;  /* likewise of ours */
  gboolean has_enough;
} Peer;

struct FlowWire {
  guint64 id;
  FlowNotices *notices;
  Peer *peers;
  char *early_failure; /* from before it was attached */

  FlowChannel *channel;
  char *terms;
  int tag;
  GQueue arrivals; /* of Flight */
  gsize arrivals_cost;
  gboolean has_said_enough, has_said_why;
};

/* The GPU whose context is current on the courier's thread, or NULL. */
static FlowDevice *entered;

FlowWire *flow_wire_new(guint64 id, FlowNotices *notices) {
  FlowWire *wire = g_new(FlowWire, 1);
  *wire = (FlowWire){id, notices, .peers = g_new0(Peer, flow_job()->size)};
  wire->peers[flow_job()->rank] = (Peer){.has_sent_last = TRUE, .has_got_last = TRUE};
  return wire;
}

void flow_wire_free(FlowWire *wire) {
  for (guint rank = 0; rank < flow_job()->size; rank++)
    g_free(wire->peers[rank].hello);
  g_clear_pointer(&wire->channel, flow_channel_unref);
  g_free(wire->peers);
  g_free(wire->early_failure);
  g_free(wire->terms);
  g_free(wire);
}

guint64 flow_wire_id(const FlowWire *wire) {
  return wire->id;
}

int flow_wire_tag(const FlowWire *wire) {
  return wire->tag;
}

FlowChannel *flow_wire_channel(const FlowWire *wire) {
  return wire->channel;
}

/* Notices */

static void fail(FlowWire *wire, const char *reason) {
  if (wire->channel)
    flow_channel_fail(wire->channel, reason);
  else if (!wire->early_failure)
    wire->early_failure = g_strdup(reason);
}

static guint64 hash_terms(const FlowWire *wire) {
  return XXH3_64bits(wire->terms, strlen(wire->terms));
}

static void welcome(FlowWire *wire, guint rank) {
  const FlowNotice *hello = wire->peers[rank].hello;
  if (hello->terms == hash_terms(wire)) {
    flow_channel_note_opened(wire->channel, rank);
    return;
  }
  g_autofree char *reason = g_strdup_printf("The ranks must agree, but rank %u has %s, and rank %u has %s.",
                                            flow_job()->rank, wire->terms, rank, hello->text);
  fail(wire, reason);
}

gboolean flow_wire_attach(FlowWire *wire, FlowChannel *channel, const char *terms, int tag, GError **error) {
  wire->channel = flow_channel_ref(channel);
  wire->terms = g_strdup(terms);
  wire->tag = tag;
  if (wire->early_failure)
    fail(wire, wire->early_failure);
  for (guint rank = 0; rank < flow_job()->size; rank++) {
    if (wire->peers[rank].hello)
      welcome(wire, rank);
    if (wire->peers[rank].has_enough)
      flow_channel_note_enough(channel, rank);
  }
  return flow_notices_announce(wire->notices, (FlowNotice){FLOW_NOTICE_HELLO, tag, wire->id, hash_terms(wire), ""},
                               terms, error);
}

void flow_wire_hear(FlowWire *wire, const FlowNotice *notice, guint sender) {
  Peer *peer = &wire->peers[sender];
  if (notice->kind == FLOW_NOTICE_HELLO) {
    peer->hello = g_memdup2(notice, sizeof *notice);
    if (wire->channel)
      welcome(wire, sender);
  } else if (notice->kind == FLOW_NOTICE_ENOUGH) {
    peer->has_enough = TRUE;
    if (wire->channel)
      flow_channel_note_enough(wire->channel, sender);
  } else if (notice->kind == FLOW_NOTICE_ABORT) {
    fail(wire, notice->text);
  } else if (!peer->hello) {
    peer->has_sent_last = peer->has_got_last = TRUE;
    g_autofree char *reason = g_strdup_printf("Rank %u has exited without starting an exchange of this name.", sender);
    fail(wire, reason);
  }
}

static gboolean tell_state(FlowWire *wire, FlowChannelState state, GError **error) {
  gboolean says_enough = state.has_enough && !wire->has_said_enough;
  gboolean says_why = state.reason && !wire->has_said_why;
  wire->has_said_enough |= says_enough;
  wire->has_said_why |= says_why;
  return (!says_enough ||
          flow_notices_announce(wire->notices, (FlowNotice){FLOW_NOTICE_ENOUGH, .channel = wire->id}, NULL, error)) &&
         (!says_why || flow_notices_announce(wire->notices, (FlowNotice){FLOW_NOTICE_ABORT, .channel = wire->id},
                                             state.reason, error));
}

/* Flights */

static gboolean is_last(const FlowLetter *letter) {
  return letter->label.kind == FLOW_LETTER_END || letter->label.kind == FLOW_LETTER_QUIT;
}

static Flight *add_flight(GQueue *flights, FlowLetter *letter) {
  Flight *flight = g_new(Flight, 1);
  *flight = (Flight){letter, NULL, {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
  g_queue_push_tail(flights, flight);
  return flight;
}

/* Gives the letter of the first flight, if that has landed. MPI moves a long body only while both ends call it. */
static gboolean land(GQueue *flights, FlowLetter **letter, FlowWireActivity *activity, GError **error) {
  *letter = NULL;
  Flight *flight = g_queue_peek_head(flights);
  for (int part = HEAD; flight && part <= BODY; part++) {
    int is_done = FALSE;
    if (!flow_mpi_check(MPI_Test(&flight->requests[part], &is_done, MPI_STATUS_IGNORE), error))
      return FALSE;
    if (!is_done) {
      *activity = part == BODY ? FLOW_WIRE_TRANSFERRING : *activity;
      return TRUE;
    }
  }
  if (flight) {
    *activity = MAX(*activity, FLOW_WIRE_ACTIVE);
    *letter = flight->letter;
    g_free(flight->head);
    g_free(g_queue_pop_head(flights));
  }
  return TRUE;
}

/* MPI makes its copies in the calling thread's context, also in later calls, so that stays current. */
static void enter_device(FlowDevice *device) {
  if (!device || device == entered)
    return;
  if (entered)
    flow_device_lending(entered)->leave();
  entered = flow_device_lending(device)->enter(device) ? device : NULL;
}

void flow_wire_enter_device(void) {
  if (entered)
    flow_device_lending(entered)->enter(entered);
}

/* Sending */

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): land() tests the requests, and the checker knows only waits */
static gboolean post(FlowWire *wire, FlowLetter *letter, GError **error) {
  Peer *peer = &wire->peers[letter->rank];
  Flight *flight = add_flight(&peer->flights, letter);
  peer->has_got_last = is_last(letter);
  const FlowStorage *body = letter->parcel.body;
  Trailer trailer = {letter->label, body && body->device, body ? (gint64)body->size : -1};
  gsize size = letter->parcel.head ? g_bytes_get_size(letter->parcel.head) : 0;
  flight->head = g_malloc(size + sizeof trailer);
  if (size > 0)
    memcpy(flight->head, g_bytes_get_data(letter->parcel.head, NULL), size);
  memcpy(flight->head + size, &trailer, sizeof trailer);
  enter_device(body ? body->device : NULL);
  MPI_Comm communicator = wire->notices->communicator;
  return flow_mpi_check(MPI_Issend(flight->head, (int)(size + sizeof trailer), MPI_BYTE, (int)letter->rank,
                                   peer->hello->tag + HEAD, communicator, &flight->requests[HEAD]),
                        error) &&
         (!body || flow_mpi_check(MPI_Isend(body->data, (int)body->size, MPI_BYTE, (int)letter->rank,
                                            peer->hello->tag + BODY, communicator, &flight->requests[BODY]),
                                  error));
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static FlowLetter *write_last_letter(guint rank, const char *reason) {
  FlowLetter *letter = flow_letter_new((FlowLabel){.kind = reason ? FLOW_LETTER_QUIT : FLOW_LETTER_END}, rank);
  letter->parcel.head = reason ? g_bytes_new(reason, strlen(reason) + 1) : NULL;
  return letter;
}

static gboolean send_to(FlowWire *wire, guint rank, FlowChannelState state, FlowWireActivity *activity,
                        GError **error) {
  Peer *peer = &wire->peers[rank];
  FlowLetter *letter = NULL;
  do {
    if (!land(&peer->flights, &letter, activity, error))
      return FALSE;
    if (letter)
      flow_channel_settle(wire->channel, letter);
  } while (letter);
  while (peer->hello && !peer->has_got_last && peer->flights.length < MOST_FLIGHTS) {
    letter = state.is_closed ? write_last_letter(rank, state.reason) : flow_channel_collect(wire->channel, rank);
    if (!letter)
      break;
    *activity = MAX(*activity, FLOW_WIRE_ACTIVE);
    if (!post(wire, letter, error))
      return FALSE;
  }
  return TRUE;
}

/* Receiving */

/* A GPU that cannot be opened, or has no room, is left for the element to find. */
static FlowStorage *make_room(const FlowWire *wire, Trailer trailer, GError **error) {
  FlowDepot *depot = flow_channel_settings(wire->channel)->depot;
  FlowDevice *device = trailer.is_direct && flow_world_is_cuda_aware() ? flow_depot_get_device(depot, NULL) : NULL;
  if (device && device->is_host)
    device = NULL;
  FlowStorage *block = device ? flow_depot_take(depot, device, trailer.body_size, NULL) : NULL;
  enter_device(device);
  return block ? block : flow_cpu_memory_new(trailer.body_size, 1, error);
}

static gboolean accept(FlowWire *wire, MPI_Message *message, const MPI_Status *status, GError **error) {
  int size = 0;
  MPI_Get_count(status, MPI_BYTE, &size);
  g_autofree guint8 *head = g_malloc(size);
  if (!flow_mpi_check(MPI_Mrecv(head, size, MPI_BYTE, message, MPI_STATUS_IGNORE), error))
    return FALSE;
  Trailer trailer;
  gsize head_size = size - sizeof trailer;
  memcpy(&trailer, head + head_size, sizeof trailer);
  FlowLetter *letter = flow_letter_new(trailer.label, status->MPI_SOURCE);
  Flight *flight = add_flight(&wire->arrivals, letter);
  letter->parcel.head = g_bytes_new_take(g_steal_pointer(&head), head_size);
  letter->cost += head_size + MAX(trailer.body_size, 0);
  wire->arrivals_cost += letter->cost;
  wire->peers[letter->rank].has_sent_last = is_last(letter);
  if (trailer.body_size < 0)
    return TRUE;
  FlowStorage *body = letter->parcel.body = make_room(wire, trailer, error);
  /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): land() tests the request */
  return body && flow_mpi_check(MPI_Irecv(body->data, (int)body->size, MPI_BYTE, status->MPI_SOURCE, wire->tag + BODY,
                                          wire->notices->communicator, &flight->requests[BODY]),
                                error);
}

/* The first rank with more to send, or the job's size. */
static guint find_sender(const FlowWire *wire) {
  guint rank = 0;
  while (rank < flow_job()->size && wire->peers[rank].has_sent_last)
    rank++;
  return rank;
}

static gboolean accept_all(FlowWire *wire, FlowChannelState state, FlowWireActivity *activity, GError **error) {
  gboolean is_in_order = flow_channel_settings(wire->channel)->is_in_rank_order && !state.is_closed;
  while (state.inbox_cost + wire->arrivals_cost < FLOW_CHANNEL_BYTES && find_sender(wire) < flow_job()->size) {
    int has_come = FALSE;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    if (!flow_mpi_check(MPI_Improbe(is_in_order ? (int)find_sender(wire) : MPI_ANY_SOURCE, wire->tag + HEAD,
                                    wire->notices->communicator, &has_come, &message, &status),
                        error))
      return FALSE;
    if (!has_come)
      break;
    *activity = MAX(*activity, FLOW_WIRE_ACTIVE);
    if (!accept(wire, &message, &status, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean deliver_all(FlowWire *wire, FlowWireActivity *activity, GError **error) {
  for (;;) {
    g_autoptr(FlowLetter) letter = NULL;
    if (!land(&wire->arrivals, &letter, activity, error))
      return FALSE;
    if (!letter)
      return TRUE;
    wire->arrivals_cost -= letter->cost;
    if (letter->label.kind == FLOW_LETTER_QUIT)
      fail(wire, g_bytes_get_data(letter->parcel.head, NULL));
    else
      flow_channel_deliver(wire->channel, g_steal_pointer(&letter));
  }
}

gboolean flow_wire_pump(FlowWire *wire, FlowWireActivity *activity, GError **error) {
  FlowChannelState state = flow_channel_get_state(wire->channel);
  if (!tell_state(wire, state, error))
    return FALSE;
  for (guint rank = 0; rank < flow_job()->size; rank++)
    if (!send_to(wire, rank, state, activity, error))
      return FALSE;
  return accept_all(wire, state, activity, error) && deliver_all(wire, activity, error);
}

gboolean flow_wire_is_done(const FlowWire *wire) {
  for (guint rank = 0; rank < flow_job()->size; rank++) {
    const Peer *peer = &wire->peers[rank];
    if (!peer->has_sent_last || !peer->has_got_last || peer->flights.length > 0)
      return FALSE;
  }
  return wire->arrivals.length == 0;
}
