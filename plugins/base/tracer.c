#include "plugins/base/tracer.h"

#include "common/batch/stats.h"
#include "plugins/base/phase.h"

enum { N_KINDS = FLOW_STAT_THROTTLE + 1, N_PHASES = FLOW_PHASE_END + 1 };

/* The totals of one kernel or, where `key.kernel` is NULL, of one element. */
typedef struct {
  FlowStat key; /* owns its `owner` */
  gint64 counts[N_KINDS][N_PHASES];
  gint64 amounts[N_KINDS][N_PHASES];
  gint64 began, ended; /* the first launch, and the last */
} Tally;

/* Observers carry no data, so these are the process's. Both are in the order in which things were first seen. */
static GMutex lock;
static GPtrArray *devices;
static GPtrArray *tallies;

struct _FlowTracer {
  GstTracer parent;
};

G_DEFINE_FINAL_TYPE(FlowTracer, flow_tracer, GST_TYPE_TRACER)

static gboolean has_key(const Tally *tally, const FlowStat *stat) {
  const FlowStat *key = &tally->key;
  return g_strcmp0(key->owner, stat->owner) == 0 && g_strcmp0(key->kernel, stat->kernel) == 0 &&
         (!key->kernel || (key->device == stat->device && g_strcmp0(key->trail, stat->trail) == 0));
}

static Tally *find_tally(const FlowStat *stat) {
  for (guint i = 0; i < tallies->len; i++)
    if (has_key(tallies->pdata[i], stat))
      return tallies->pdata[i];
  Tally *tally = g_new0(Tally, 1);
  tally->key = *stat;
  tally->key.owner = g_strdup(stat->owner);
  tally->began = G_MAXINT64;
  g_ptr_array_add(tallies, tally);
  return tally;
}

static void free_tally(gpointer data) {
  g_autofree Tally *tally = data;
  g_free((gpointer)tally->key.owner);
}

static void observe(const FlowStat *stat) {
  g_mutex_lock(&lock);
  if (!tallies) {
    devices = g_ptr_array_new();
    tallies = g_ptr_array_new_with_free_func(free_tally);
  }
  if (!g_ptr_array_find(devices, stat->device, NULL))
    g_ptr_array_add(devices, (gpointer)stat->device);
  Tally *tally = find_tally(stat);
  tally->counts[stat->kind][flow_phase_get()]++;
  tally->amounts[stat->kind][flow_phase_get()] += stat->amount;
  if (stat->kind == FLOW_STAT_TIME) {
    tally->began = MIN(tally->began, stat->began);
    tally->ended = MAX(tally->ended, stat->began + stat->amount);
  }
  g_mutex_unlock(&lock);
}

/* Quoted as a shell would read it. */
static void add_text(GString *report, const char *name, const char *text) {
  const char *quote = strpbrk(text, " \t\n'\"\\") ? "\"" : "";
  g_string_append_printf(report, " %s=%s", name, quote);
  for (; *text; text++) {
    if (*text == '"' || *text == '\\')
      g_string_append_c(report, '\\');
    g_string_append_c(report, *text);
  }
  g_string_append(report, quote);
}

static gint64 total(const gint64 values[N_PHASES]) {
  return values[FLOW_PHASE_STREAM] + values[FLOW_PHASE_END];
}

static void add_total(GString *report, const char *name, const gint64 values[N_PHASES]) {
  g_string_append_printf(report, " %s=%" G_GINT64_FORMAT, name, total(values));
}

static void add_phases(GString *report, const char *name, const gint64 values[N_PHASES]) {
  g_string_append_printf(report, " %s=%" G_GINT64_FORMAT " %s-at-eos=%" G_GINT64_FORMAT, name,
                         values[FLOW_PHASE_STREAM], name, values[FLOW_PHASE_END]);
}

static void add_milliseconds(GString *report, const char *name, gint64 nanoseconds) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  add_text(report, name, g_ascii_formatd(text, sizeof text, "%.3f", (double)nanoseconds / 1e6));
}

static void add_device(GString *report, const FlowDevice *device) {
  g_string_append(report, "flowstats: device");
  add_text(report, "name", device->name);
  add_text(report, "description", device->description);
  g_string_append_c(report, '\n');
}

/* An element that stores its own deferred work is the end of the trail already. */
static char *list_elements(const FlowStat *key) {
  g_autofree char *last = g_strconcat(" ! ", key->owner, NULL);
  if (!key->trail || g_str_equal(key->trail, key->owner))
    return g_strdup(key->owner);
  return g_strconcat(key->trail, g_str_has_suffix(key->trail, last) ? "" : last, NULL);
}

static gint64 find_first_launch(const GPtrArray *seen, const FlowDevice *device) {
  gint64 first = G_MAXINT64;
  for (guint i = 0; i < seen->len; i++) {
    const Tally *tally = seen->pdata[i];
    if (tally->key.device == device)
      first = MIN(first, tally->began);
  }
  return first;
}

static void add_kernel(GString *report, const Tally *tally, gint64 first_launch) {
  g_autofree char *elements = list_elements(&tally->key);
  g_string_append(report, "flowstats: kernel");
  add_text(report, "name", tally->key.kernel);
  add_text(report, "elements", elements);
  add_text(report, "device", tally->key.device->name);
  add_phases(report, "launches", tally->counts[FLOW_STAT_LAUNCH]);
  add_total(report, "rows", tally->amounts[FLOW_STAT_LAUNCH]);
  add_total(report, "compilations", tally->counts[FLOW_STAT_COMPILATION]);
  add_total(report, "cache-loads", tally->counts[FLOW_STAT_CACHE_LOAD]);
  add_milliseconds(report, "compile-ms", total(tally->amounts[FLOW_STAT_COMPILATION]));
  add_milliseconds(report, "time-ms", total(tally->amounts[FLOW_STAT_TIME]));
  gboolean has_run = total(tally->counts[FLOW_STAT_TIME]) > 0;
  add_milliseconds(report, "from-ms", has_run ? tally->began - first_launch : 0);
  add_milliseconds(report, "to-ms", has_run ? tally->ended - first_launch : 0);
  g_string_append_c(report, '\n');
}

static void add_element(GString *report, const Tally *tally) {
  g_string_append(report, "flowstats: element");
  add_text(report, "name", tally->key.owner);
  add_total(report, "uploaded-bytes", tally->amounts[FLOW_STAT_UPLOAD]);
  add_phases(report, "downloaded-bytes", tally->amounts[FLOW_STAT_DOWNLOAD]);
  add_phases(report, "waits", tally->counts[FLOW_STAT_WAIT]);
  add_milliseconds(report, "wait-ms", total(tally->amounts[FLOW_STAT_WAIT]));
  add_total(report, "throttles", tally->counts[FLOW_STAT_THROTTLE]);
  add_milliseconds(report, "throttle-ms", total(tally->amounts[FLOW_STAT_THROTTLE]));
  g_string_append_c(report, '\n');
}

/* Prints what has been seen since the last report, if anything has. */
static gboolean print_report(void) {
  g_mutex_lock(&lock);
  g_autoptr(GPtrArray) seen_devices = g_steal_pointer(&devices);
  g_autoptr(GPtrArray) seen = g_steal_pointer(&tallies);
  g_mutex_unlock(&lock);
  if (!seen)
    return FALSE;
  g_autoptr(GString) report = g_string_new(NULL);
  g_autoptr(GString) elements = g_string_new(NULL);
  for (guint i = 0; i < seen_devices->len; i++)
    add_device(report, seen_devices->pdata[i]);
  for (guint i = 0; i < seen->len; i++) {
    const Tally *tally = seen->pdata[i];
    if (tally->key.kernel)
      add_kernel(report, tally, find_first_launch(seen, tally->key.device));
    else
      add_element(elements, tally);
  }
  g_printerr("%s%s", report->str, elements->str);
  return TRUE;
}

static void on_state_changed(G_GNUC_UNUSED GObject *tracer, G_GNUC_UNUSED GstClockTime time, GstElement *element,
                             GstStateChange transition, G_GNUC_UNUSED GstStateChangeReturn result) {
  if (transition != GST_STATE_CHANGE_READY_TO_NULL || !GST_IS_PIPELINE(element) || GST_OBJECT_PARENT(element))
    return;
  if (!print_report())
    g_printerr("flowstats: note text=\"Nothing was computed: no element needed the values of any row.\"\n");
}

static void finalize(GObject *object) {
  flow_stats_set_observer(NULL);
  print_report();
  G_OBJECT_CLASS(flow_tracer_parent_class)->finalize(object);
}

static void flow_tracer_class_init(FlowTracerClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
}

static void flow_tracer_init(FlowTracer *self) {
  gst_tracing_register_hook(GST_TRACER(self), "element-change-state-post", G_CALLBACK(on_state_changed));
  flow_stats_set_observer(observe);
}
