#include "plugins/base/progress.h"

#include "plugins/base/messages.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define FIRST_WAIT (2 * G_TIME_SPAN_SECOND)
#define TICK (G_TIME_SPAN_SECOND / 4)
/* The cursor is left at the start of the line, so that text from elsewhere overwrites it. */
#define ERASE "\x1B[K\r"

static struct {
  GMutex lock;
  GCond changed;
  GSList *pads;
  gint64 began, due;
  double share, whole_seconds; /* the last that was drawn, and the time that the job was then expected to take */
  gboolean has_thread, is_drawn;
} line;

static gboolean is_wanted(void) {
  const char *setting = g_getenv("GST_FLOW_PROGRESS");
  if (setting && *setting)
    return !g_str_equal(setting, "0");
  return flow_is_gst_launch() && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void put(const char *text) {
  G_GNUC_UNUSED gssize written = write(STDERR_FILENO, text, strlen(text));
}

/* With the lock held. */
static void erase(void) {
  if (line.is_drawn)
    put(ERASE);
  line.is_drawn = FALSE;
}

typedef struct {
  GstFormat format;
  gint64 position, duration;
  double share; /* 0 if the duration is unknown */
} Reading;

static Reading ask(GstPad *pad) {
  static const GstFormat formats[] = {GST_FORMAT_BYTES, GST_FORMAT_DEFAULT};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    Reading reading = {.format = formats[i]};
    if (!gst_pad_query_position(pad, formats[i], &reading.position) || reading.position < 0)
      continue;
    if (gst_pad_query_duration(pad, formats[i], &reading.duration) && reading.duration > 0)
      reading.share = MIN((double)reading.position / (double)reading.duration, 1);
    return reading;
  }
  return (Reading){.share = 1};
}

static void append_amount(GString *text, GstFormat format, gint64 amount) {
  if (format == GST_FORMAT_BYTES)
    g_string_append_printf(text, "%.1f MB", (double)amount / 1e6);
  else
    g_string_append_printf(text, "%.3g rows", (double)amount);
}

static void append_time(GString *text, double seconds, const char *what) {
  enum { MINUTE = 60, HOUR = 3600, MOST = 999 * HOUR };
  int whole = (int)MIN(seconds, MOST);
  g_string_append_printf(text, ", %d:%02d:%02d %s", whole / HOUR, whole % HOUR / MINUTE, whole % MINUTE, what);
}

/* A source counts a batch as it hands it out, so when its position moves, only the earlier one is done. */
static double estimate_rest(double share, double seconds) {
  if (share != line.share)
    line.whole_seconds = line.share > 0 ? seconds / line.share : 0;
  line.share = share;
  return line.whole_seconds - seconds;
}

static void draw(const Reading *reading, guint indent) {
  struct winsize size = {0};
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (foreground >= 0 && foreground != getpgrp())
    return;
  g_autoptr(GString) text = g_string_new(NULL);
  double seconds = (double)(g_get_monotonic_time() - line.began) / G_TIME_SPAN_SECOND;
  if (reading->duration > 0)
    g_string_append_printf(text, "%d%% of ", (int)(100 * reading->share));
  append_amount(text, reading->format, reading->duration > 0 ? reading->duration : reading->position);
  append_time(text, seconds, "so far");
  double rest = estimate_rest(reading->share, seconds);
  if (rest >= 1)
    append_time(text, rest, "to go");
  /* A line that wrapped could not be erased. */
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && indent + text->len >= size.ws_col)
    g_string_truncate(text, size.ws_col - MIN(indent + 1, size.ws_col));
  g_autofree char *move = g_strdup_printf("\x1B[%uC", indent);
  g_string_prepend(text, indent ? move : "");
  put(g_string_append(text, ERASE)->str);
  line.is_drawn = TRUE;
}

static gpointer copy_pad(gconstpointer pad, G_GNUC_UNUSED gpointer unused) {
  return gst_object_ref((gpointer)pad);
}

/* gst-launch-1.0 writes the time of a pipeline that has one at the start of the same line. */
static guint find_indent(GstPad *pad) {
  g_autoptr(GstObject) top = flow_get_top(pad);
  gint64 time = -1;
  gboolean has_time = GST_IS_ELEMENT(top) && gst_element_query_position(GST_ELEMENT(top), GST_FORMAT_TIME, &time);
  return has_time && time >= 0 && flow_is_gst_launch() && isatty(STDOUT_FILENO) ? strlen("0:00:00.0 / 99:99:99.  ") : 0;
}

/* Queries take other locks, so they are made without this one. */
static Reading ask_all(guint *indent) {
  GSList *pads = g_slist_copy_deep(line.pads, copy_pad, NULL);
  g_mutex_unlock(&line.lock);
  Reading slowest = {.share = 1};
  for (GSList *link = pads; link; link = link->next) {
    Reading reading = ask(link->data);
    slowest = reading.share < slowest.share ? reading : slowest;
  }
  *indent = pads ? find_indent(pads->data) : 0;
  g_slist_free_full(pads, gst_object_unref);
  g_mutex_lock(&line.lock);
  return slowest;
}

static gpointer run(G_GNUC_UNUSED gpointer unused) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line.lock);
  while (line.pads) {
    g_cond_wait_until(&line.changed, &line.lock, line.due);
    if (g_get_monotonic_time() < line.due)
      continue;
    guint indent = 0;
    Reading slowest = ask_all(&indent);
    if (g_get_monotonic_time() < line.due)
      continue;
    if (line.pads && slowest.share < 1)
      draw(&slowest, indent);
    else
      erase();
    line.due = g_get_monotonic_time() + TICK;
  }
  line.has_thread = FALSE;
  return NULL;
}

void flow_progress_watch(GstPad *pad) {
  if (!is_wanted())
    return;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line.lock);
  if (!line.pads) {
    line.began = g_get_monotonic_time();
    line.due = line.began + FIRST_WAIT;
    line.share = line.whole_seconds = 0;
  }
  if (!g_slist_find(line.pads, pad))
    line.pads = g_slist_prepend(line.pads, pad);
  if (!line.has_thread)
    g_thread_unref(g_thread_new("flow-progress", run, NULL));
  line.has_thread = TRUE;
}

void flow_progress_forget(GstPad *pad) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line.lock);
  line.pads = g_slist_remove(line.pads, pad);
  erase();
  g_cond_signal(&line.changed);
}

void flow_progress_make_way(void) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line.lock);
  erase();
  line.due = g_get_monotonic_time() + FIRST_WAIT;
}
