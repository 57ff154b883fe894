#include "tests/check/soak/journal.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE (60 * G_TIME_SPAN_SECOND)

static const char *const log_domains[] = {NULL, "GLib", "GLib-GObject", "GStreamer"};
static const int signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGSEGV};

static GMutex lock;
static GCond closing;
static gboolean is_closed;
static gint64 deadline;
static GString *notes;
static GThread *watchdog;
static guint log_handlers[G_N_ELEMENTS(log_domains)];
static struct sigaction earlier_actions[G_N_ELEMENTS(signals)];

void soak_journal_begin(const char *scenario, guint seed) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  g_string_printf(notes, "soak: FLOW_TEST_SOAK=%s FLOW_TEST_SEEDS=%u had done this:\n", scenario, seed);
  deadline = g_get_monotonic_time() + PATIENCE;
}

void soak_note(const char *format, ...) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  va_list arguments;
  va_start(arguments, format);
  g_string_append(notes, "  ");
  g_string_append_vprintf(notes, format, arguments);
  g_string_append_c(notes, '\n');
  va_end(arguments);
  deadline = g_get_monotonic_time() + PATIENCE;
}

/* It aborts, so that a debugger or a core shows where each thread is. */
void soak_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_printerr("soak: FAILED: %s\n", text);
  abort();
}

static void restore_signals(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(signals); i++)
    sigaction(signals[i], &earlier_actions[i], NULL);
}

/* A fault then comes again, for the earlier handler, which may be a sanitiser's. */
static void print_notes(G_GNUC_UNUSED int number) {
  restore_signals();
  if (write(STDERR_FILENO, notes->str, notes->len) < 0)
    _exit(EXIT_FAILURE);
}

static void fail_at_log(const char *domain, G_GNUC_UNUSED GLogLevelFlags level, const char *message,
                        G_GNUC_UNUSED gpointer unused) {
  soak_fail("%s logged: %s", domain ? domain : "something", message);
}

static gpointer watch(G_GNUC_UNUSED gpointer unused) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  while (!is_closed) {
    if (g_get_monotonic_time() > deadline)
      soak_fail("it hangs");
    g_cond_wait_until(&closing, &lock, deadline);
  }
  return NULL;
}

void soak_journal_open(void) {
  notes = g_string_new(NULL);
  is_closed = FALSE;
  deadline = g_get_monotonic_time() + PATIENCE;
  for (gsize i = 0; i < G_N_ELEMENTS(signals); i++)
    sigaction(signals[i], &(struct sigaction){.sa_handler = print_notes}, &earlier_actions[i]);
  /* gst-check's own handlers work only on the test's thread. */
  for (gsize i = 0; i < G_N_ELEMENTS(log_domains); i++)
    log_handlers[i] = g_log_set_handler(log_domains[i], G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING, fail_at_log, NULL);
  watchdog = g_thread_new("watchdog", watch, NULL);
}

void soak_journal_close(void) {
  g_mutex_lock(&lock);
  is_closed = TRUE;
  g_cond_signal(&closing);
  g_mutex_unlock(&lock);
  g_thread_join(watchdog);
  for (gsize i = 0; i < G_N_ELEMENTS(log_domains); i++)
    g_log_remove_handler(log_domains[i], log_handlers[i]);
  restore_signals();
  g_string_free(notes, TRUE);
}
