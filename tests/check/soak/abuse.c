#include "tests/check/soak/abuse.h"

#include "tests/check/soak/journal.h"
#include "tests/check/soak/source.h"

#define MORE ", more_yet = 1"

enum { LONGEST_NAP = 1500, LONGEST_WAIT = 20000 };

static guint roll(GRand *random, guint end) {
  return (guint)g_rand_int_range(random, 0, (gint32)end);
}

static GstState get_target(const SoakRig *rig) {
  GST_OBJECT_LOCK(rig->pipeline);
  GstState target = GST_STATE_TARGET(rig->pipeline);
  GST_OBJECT_UNLOCK(rig->pipeline);
  return target;
}

static gboolean is_running(const SoakRig *rig) {
  return get_target(rig) >= GST_STATE_PAUSED;
}

/* States */

/* With sinks that preroll, a GstBin may stay between two states for ever if it is given another, or flushed, while
 * it changes. Those runs wait first, unless they stop; the others wait for nothing. */
static void settle(SoakRig *rig) {
  if (!rig->prerolls)
    return;
  soak_note("await the state");
  if (gst_element_get_state(rig->pipeline, NULL, NULL, GST_CLOCK_TIME_NONE) == GST_STATE_CHANGE_FAILURE)
    soak_fail("the change of state failed");
}

void soak_set_state(SoakRig *rig, GstState state) {
  if (state >= GST_STATE_PAUSED)
    settle(rig);
  soak_note("set %s", gst_element_state_get_name(state));
  g_atomic_int_set(&rig->is_stopping, state < GST_STATE_PAUSED);
  if (gst_element_set_state(rig->pipeline, state) == GST_STATE_CHANGE_FAILURE)
    soak_fail("the change of state failed");
}

static void change_state(SoakRig *rig, GRand *random) {
  static const GstState states[] = {GST_STATE_PLAYING, GST_STATE_PLAYING, GST_STATE_PLAYING, GST_STATE_PAUSED,
                                    GST_STATE_PAUSED,  GST_STATE_READY,   GST_STATE_NULL};
  soak_set_state(rig, states[roll(random, G_N_ELEMENTS(states))]);
}

/* Time */

static void nap(G_GNUC_UNUSED SoakRig *rig, GRand *random) {
  guint microseconds = roll(random, LONGEST_NAP);
  soak_note("sleep %u us", microseconds);
  g_usleep(microseconds);
}

static void let_flow(SoakRig *rig, GRand *random) {
  guint count = 1 + roll(random, SOAK_BUFFERS);
  soak_set_state(rig, GST_STATE_PLAYING);
  soak_note("await %u buffers", count);
  soak_rig_await_buffers(rig, count, LONGEST_WAIT);
}

/* Flushes and seeks */

static gboolean send_seek(SoakRig *rig, GstSeekFlags flags, GstClockTime time) {
  settle(rig);
  soak_note("seek to %" GST_TIME_FORMAT "%s%s", GST_TIME_ARGS(time), flags & GST_SEEK_FLAG_FLUSH ? ", flushing" : "",
            flags & GST_SEEK_FLAG_SEGMENT ? ", as a segment" : "");
  return gst_element_seek_simple(rig->pipeline, GST_FORMAT_TIME, flags, (gint64)time);
}

static void seek(SoakRig *rig, GRand *random) {
  GstSeekFlags flags = roll(random, 3) ? GST_SEEK_FLAG_FLUSH : GST_SEEK_FLAG_NONE;
  /* Once a segment is done, no sink could preroll. */
  if (!rig->prerolls && roll(random, 3) == 0)
    flags |= GST_SEEK_FLAG_SEGMENT;
  /* With no flush, any source waits for its thread, which a sink that is not playing holds. */
  if (!(flags & GST_SEEK_FLAG_FLUSH))
    soak_set_state(rig, GST_STATE_PLAYING);
  if (is_running(rig))
    send_seek(rig, flags, roll(random, SOAK_BUFFERS) * SOAK_BUFFER_TIME);
}

/* If only some inputs of a junction start again, it rightly waits for the others, and no sink could preroll. */
static void flush(SoakRig *rig, GRand *random) {
  if (!is_running(rig) || rig->scenario->traits & SOAK_PULLS)
    return;
  settle(rig);
  guint n_sources = rig->sources->len;
  g_assert(n_sources > 0);
  guint first = roll(random, n_sources);
  guint count = rig->prerolls ? n_sources : 1 + roll(random, n_sources);
  for (guint i = 0; i < 2 * count; i++) {
    GstElement *source = rig->sources->pdata[(first + (i < count ? i : i - count)) % n_sources];
    soak_note("%s a flush of %s", i < count ? "start" : "stop", GST_ELEMENT_NAME(source));
    gst_element_send_event(source, i < count ? gst_event_new_flush_start() : gst_event_new_flush_stop(TRUE));
    if (roll(random, 3) == 0)
      nap(rig, random);
  }
}

/* What an application may do from its own thread */

static void set_edit(GstElement *element, gboolean has_more, const char *params) {
  g_autofree char *present = NULL;
  g_object_get(element, "expr", &present, NULL);
  if (g_str_has_suffix(present, MORE))
    present[strlen(present) - strlen(MORE)] = '\0';
  g_autofree char *expr = g_strconcat(present, has_more ? MORE : "", NULL);
  soak_note("set expr=\"%s\" params=%s", expr, params);
  g_object_set(element, "expr", expr, "params", params, NULL);
}

static void edit(SoakRig *rig, GRand *random) {
  if (rig->edited)
    set_edit(rig->edited, roll(random, 2) == 0, roll(random, 2) ? "gain=2" : "gain=3");
}

static void read_properties(GObject *object) {
  guint count = 0;
  g_autofree GParamSpec **specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(object), &count);
  for (guint i = 0; i < count; i++) {
    g_auto(GValue) value = G_VALUE_INIT;
    if (specs[i]->flags & G_PARAM_READABLE)
      g_object_get_property(object, specs[i]->name, &value);
  }
}

static void ask(SoakRig *rig, GRand *random) {
  GstElement *element = rig->elements->pdata[roll(random, rig->elements->len)];
  soak_note("question %s", GST_ELEMENT_NAME(element));
  read_properties(G_OBJECT(element));
  GstQuery *queries[] = {gst_query_new_position(GST_FORMAT_TIME), gst_query_new_position(GST_FORMAT_BYTES),
                         gst_query_new_duration(GST_FORMAT_DEFAULT), gst_query_new_seeking(GST_FORMAT_TIME),
                         gst_query_new_latency()};
  for (gsize i = 0; i < G_N_ELEMENTS(queries); i++) {
    gst_element_query(rig->pipeline, queries[i]);
    gst_query_unref(queries[i]);
  }
  for (const GList *link = element->pads; link; link = link->next)
    gst_caps_unref(gst_pad_query_caps(link->data, NULL));
  gst_element_send_event(rig->pipeline, gst_event_new_reconfigure());
}

/* Rounds */

void soak_abuse(SoakRig *rig, GRand *random, guint count) {
  static void (*const actions[])(SoakRig *, GRand *) = {change_state, change_state, change_state, nap,  nap, let_flow,
                                                        seek,         seek,         flush,        edit, ask};
  for (guint i = 0; i < rig->sources->len; i++)
    if (SOAK_IS_SOURCE(rig->sources->pdata[i]))
      soak_source_roughen(rig->sources->pdata[i], g_rand_int(random));
  soak_set_state(rig, GST_STATE_PLAYING);
  for (guint i = 0; i < count; i++)
    actions[roll(random, G_N_ELEMENTS(actions))](rig, random);
}

void soak_start_again(SoakRig *rig, GRand *random) {
  for (guint i = 0; i < rig->sources->len; i++)
    if (SOAK_IS_SOURCE(rig->sources->pdata[i]))
      soak_source_calm(rig->sources->pdata[i]);
  if (rig->edited)
    set_edit(rig->edited, FALSE, "gain=2");
  if (!is_running(rig) || rig->scenario->traits & SOAK_CANNOT_SEEK || roll(random, 3) == 0)
    soak_set_state(rig, roll(random, 2) ? GST_STATE_READY : GST_STATE_NULL);
  else if (!send_seek(rig, GST_SEEK_FLAG_FLUSH, 0))
    soak_fail("the seek was refused");
  soak_set_state(rig, GST_STATE_PLAYING);
}
