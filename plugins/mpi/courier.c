#include "plugins/mpi/courier.h"

#include "common/types/error.h"
#include "common/types/job.h"
#include "kernels/operators/devices.h"
#include "plugins/mpi/wire.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* In microseconds. Nothing wakes it for a message, so it polls: at once for a while after any activity, and then after
 * pauses that grow with the quiet. */
enum { SPIN_TIME = 100, QUIET_FOR_EACH_PAUSE = 8, LONGEST_PAUSE = 2000 };
/* Pairs of tags, which are used in turn. Every MPI has tags up to 32,767. */
enum { N_TAG_PAIRS = 16383 };

typedef struct {
  FlowChannel *channel;
  guint64 id;
  char *terms;
} Request;

typedef enum { STAYING, LEAVING, FINALIZING, LEAVING_ABRUPTLY } Departure;

/* Its lock may be held while other ranks are waited for, so ringing takes another. */
static struct {
  GMutex lock;
  GThread *thread;
  GHashTable *uses; /* of each name */
  pid_t process;
  gboolean has_joined;
  gint is_dismissed; /* atomic */
} office;

static struct {
  GMutex lock;
  GCond rung, tried;
  gboolean is_rung;
  gboolean has_tried; /* to join */
  GQueue requests;
  Departure departure;
  char *closure; /* why it takes no more requests, or NULL */
} desk;

/* The thread's own. */
static struct {
  FlowNotices notices;
  GQueue wires;
  gboolean *has_left; /* for each rank */
  guint n_left;
  guint next_pair;
} beat;

void flow_courier_ring(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desk.lock);
  desk.is_rung = TRUE;
  g_cond_signal(&desk.rung);
}

/* Wires */

static FlowWire *find_wire(guint64 id, gboolean creates) {
  for (const GList *link = beat.wires.head; link; link = link->next)
    if (flow_wire_id(link->data) == id)
      return link->data;
  if (!creates)
    return NULL;
  FlowWire *wire = flow_wire_new(id, &beat.notices);
  g_queue_push_tail(&beat.wires, wire);
  for (guint rank = 0; rank < flow_job()->size; rank++)
    if (beat.has_left[rank])
      flow_wire_hear(wire, &(FlowNotice){.kind = FLOW_NOTICE_GOODBYE}, rank);
  return wire;
}

static gboolean choose_tag(int *tag, GError **error) {
  for (guint tries = 0; tries < N_TAG_PAIRS; tries++) {
    *tag = FLOW_NOTICE_TAG + 1 + 2 * (int)(beat.next_pair++ % N_TAG_PAIRS);
    const GList *link = beat.wires.head;
    while (link && flow_wire_tag(link->data) != *tag)
      link = link->next;
    if (!link)
      return TRUE;
  }
  return flow_fail(error, FLOW_ERROR_MEMORY, "A process can have %d exchanges open at most.", N_TAG_PAIRS);
}

static Request *take_request(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desk.lock);
  return g_queue_pop_head(&desk.requests);
}

static void free_request(Request *request) {
  flow_channel_unref(request->channel);
  g_free(request->terms);
  g_free(request);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, free_request)

static gboolean attach_requests(GError **error) {
  for (;;) {
    g_autoptr(Request) request = take_request();
    int tag = 0;
    if (!request)
      return TRUE;
    if (!choose_tag(&tag, error) ||
        !flow_wire_attach(find_wire(request->id, TRUE), request->channel, request->terms, tag, error)) {
      flow_channel_fail(request->channel, (*error)->message);
      return FALSE;
    }
  }
}

static gboolean hear_notices(FlowWireActivity *activity, GError **error) {
  for (;;) {
    FlowNotice notice = {0};
    int sender = -1;
    if (!flow_notices_poll(&beat.notices, &notice, &sender, error))
      return FALSE;
    if (sender < 0)
      return TRUE;
    *activity = MAX(*activity, FLOW_WIRE_ACTIVE);
    if (notice.kind == FLOW_NOTICE_GOODBYE) {
      beat.has_left[sender] = TRUE;
      beat.n_left++;
      for (const GList *link = beat.wires.head; link; link = link->next)
        flow_wire_hear(link->data, &notice, sender);
      continue;
    }
    FlowWire *wire = find_wire(notice.channel, notice.kind == FLOW_NOTICE_HELLO);
    if (wire)
      flow_wire_hear(wire, &notice, sender);
  }
}

/* Sets `*has_work` if any is left. */
static gboolean pump_wires(FlowWireActivity *activity, gboolean *has_work, GError **error) {
  for (GList *next = beat.wires.head; next;) {
    GList *link = next;
    next = link->next;
    FlowWire *wire = link->data;
    if (!flow_wire_channel(wire))
      continue;
    if (!flow_wire_pump(wire, activity, error))
      return FALSE;
    if (!flow_wire_is_done(wire)) {
      *has_work = TRUE;
      continue;
    }
    g_autoptr(FlowChannel) channel = flow_channel_ref(flow_wire_channel(wire));
    g_queue_delete_link(&beat.wires, link);
    flow_wire_free(wire);
    flow_channel_note_done(channel);
  }
  return TRUE;
}

static void close_channels(void (*close)(FlowChannel *channel, const char *reason), const char *reason) {
  for (const GList *link = beat.wires.head; link; link = link->next)
    if (flow_wire_channel(link->data))
      close(flow_wire_channel(link->data), reason);
}

/* The thread */

/* A `pause` below 0 lasts until it is rung. */
static Departure rest(gint64 pause) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desk.lock);
  if (!desk.is_rung && pause < 0)
    g_cond_wait(&desk.rung, &desk.lock);
  else if (!desk.is_rung && pause > 0)
    g_cond_wait_until(&desk.rung, &desk.lock, g_get_monotonic_time() + pause);
  desk.is_rung = FALSE;
  return desk.departure;
}

static gboolean say_goodbye(GError **error) {
  g_autofree char *reason = g_strdup_printf("Rank %u left the job before its stream had ended.", flow_job()->rank);
  close_channels(flow_channel_fail, reason);
  return flow_notices_announce(&beat.notices, (FlowNotice){.kind = FLOW_NOTICE_GOODBYE}, NULL, error);
}

/* No message may be on its way when MPI is finalised: over TCP, Open MPI 5 then dies of SIGPIPE. */
static gboolean awaits_goodbyes(Departure departure) {
  gboolean will_finalize = departure == LEAVING || (departure == FINALIZING && flow_world_is_ours());
  return will_finalize && beat.n_left < flow_job()->size - 1;
}

static gboolean do_rounds(GError **error) {
  gboolean has_said_goodbye = FALSE;
  gint64 last_active = 0;
  for (gint64 pause = 0;;) {
    Departure departure = rest(pause);
    FlowWireActivity activity = FLOW_WIRE_IDLE;
    gboolean has_work = FALSE;
    if (!attach_requests(error) || (departure != STAYING && !has_said_goodbye && !say_goodbye(error)) ||
        !hear_notices(&activity, error) || !pump_wires(&activity, &has_work, error))
      return FALSE;
    has_said_goodbye = departure != STAYING;
    has_work |= beat.notices.sending.length > 0 || awaits_goodbyes(departure);
    if (departure == LEAVING_ABRUPTLY || (departure != STAYING && !has_work))
      return TRUE;
    gint64 now = g_get_monotonic_time();
    last_active = activity == FLOW_WIRE_IDLE ? last_active : now;
    gint64 quiet = now - last_active;
    pause = !has_work ? -1 : quiet < SPIN_TIME ? 0 : MIN(quiet / QUIET_FOR_EACH_PAUSE, LONGEST_PAUSE);
    if (pause == 0 && activity != FLOW_WIRE_ACTIVE)
      g_thread_yield();
  }
}

static void close_desk(const char *reason, Departure departure) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desk.lock);
  if (!desk.closure)
    desk.closure = g_strdup(reason);
  desk.departure = departure;
  desk.is_rung = TRUE;
  g_cond_signal(&desk.rung);
}

/* MPI may yet use the wires' memory, so they are left as they are. */
static void give_up(const GError *error) {
  close_desk(error->message, LEAVING_ABRUPTLY);
  close_channels(flow_channel_fail, error->message);
  for (Request *request = take_request(); request; request = take_request()) {
    flow_channel_fail(request->channel, error->message);
    free_request(request);
  }
}

/* Ends the thread, unless that is the caller. */
static void dismiss(Departure departure) {
  if (g_thread_self() == g_atomic_pointer_get(&office.thread))
    return;
  close_desk("MPI has been finalised, so no more rows can be exchanged.", departure);
  if (g_atomic_int_compare_and_exchange(&office.is_dismissed, FALSE, TRUE))
    g_thread_join(office.thread);
}

static void before_end(void) {
  dismiss(LEAVING);
  flow_wire_enter_device();
}

/* Finalising waits for every rank. One that has failed just exits, at which mpirun ends the job. */
static void at_exit(int status, G_GNUC_UNUSED void *data) {
  if (getpid() == office.process)
    dismiss(status == 0 ? FINALIZING : LEAVING_ABRUPTLY);
}

static gboolean join(GError **error) {
  office.has_joined = flow_world_join(before_end, &beat.notices.communicator, error);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desk.lock);
  desk.has_tried = TRUE;
  g_cond_signal(&desk.tried);
  return office.has_joined;
}

static gpointer serve(G_GNUC_UNUSED gpointer unused) {
  g_autoptr(GError) error = NULL;
  beat.has_left = g_new0(gboolean, flow_job()->size);
  if ((!office.has_joined && !join(&error)) || !do_rounds(&error))
    give_up(error);
  else if (rest(0) == FINALIZING && flow_world_is_ours())
    MPI_Finalize();
  return NULL;
}

static void await_joining(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desk.lock);
  while (!desk.has_tried)
    g_cond_wait(&desk.tried, &desk.lock);
}

/* MPI_Init() calls setenv(), which can crash a getenv() on any other thread, so neither CUDA's start nor the pipeline
 * may run beside it. It is left to the thread, since that must be the one to finalise. But if the application has done
 * it, copying its communicator is a collective call, and must keep its place among the application's. */
static gboolean open_office(GError **error) {
  flow_devices_finish_preparing();
  if (flow_world_has_begun() && !join(error))
    return FALSE;
  office.uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  office.process = getpid();
  g_atomic_pointer_set(&office.thread, g_thread_new("flow-courier", serve, NULL));
  await_joining();
  on_exit(at_exit, NULL);
  return TRUE;
}

void flow_courier_prepare(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&office.lock);
  if (!office.thread && !flow_world_has_begun())
    open_office(NULL);
}

gboolean flow_courier_connect(FlowChannel *channel, const char *name, const char *terms, GError **error) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) office_locker = g_mutex_locker_new(&office.lock);
  if (!office.thread && !open_office(error))
    return FALSE;
  gsize uses = GPOINTER_TO_SIZE(g_hash_table_lookup(office.uses, name));
  g_hash_table_insert(office.uses, g_strdup(name), GSIZE_TO_POINTER(uses + 1));

  G_GNUC_UNUSED g_autoptr(GMutexLocker) desk_locker = g_mutex_locker_new(&desk.lock);
  if (desk.closure)
    return flow_fail(error, FLOW_ERROR_READ, "%s", desk.closure);
  Request *request = g_new(Request, 1);
  *request = (Request){flow_channel_ref(channel), XXH3_64bits_withSeed(name, strlen(name), uses), g_strdup(terms)};
  g_queue_push_tail(&desk.requests, request);
  desk.is_rung = TRUE;
  g_cond_signal(&desk.rung);
  return TRUE;
}
