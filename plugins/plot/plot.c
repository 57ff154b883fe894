/* flowplot: draws a table as video frames of a chart with axes.
 *
 * Only the values of `x` and `y` are computed and brought to the host. */
#include <math.h>

#include "common/types/text.h"
#include "plugins/base/alarm.h"
#include "plugins/base/cutter.h"
#include "plugins/base/ending.h"
#include "plugins/base/gathering.h"
#include "plugins/base/inlet.h"
#include "plugins/base/placement.h"
#include "plugins/base/relay.h"
#include "plugins/plot/preroll.h"
#include "plugins/plot/screen.h"

/* What span=auto shows of a stream that has times. */
#define AUTO_ROWS 500
/* How long rows that came too soon for a frame of their own wait for later ones, in microseconds. */
#define LONGEST_WAIT (100 * G_TIME_SPAN_MILLISECOND)

/* A span is one of these, or a number of rows. */
enum { SPAN_AUTO = 0, SPAN_STREAM = -1, SPAN_BUFFER = -2 };

G_DECLARE_FINAL_TYPE(FlowPlot, flow_plot, FLOW, PLOT, FlowElement)

struct _FlowPlot {
  FlowElement parent;
  FlowChart chart;
  gint64 span, most_rows;
  FlowInlet inlet;
  FlowPlacement placement;
  FlowProjection *projection;
  FlowPlotPoints *points;
  gboolean is_stale; /* the last frame does not show the points, or there has been none */
  FlowScreen screen;
  FlowAlarm alarm;
};

G_DEFINE_FINAL_TYPE(FlowPlot, flow_plot, FLOW_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(flowplot, "flowplot", GST_RANK_NONE, flow_plot_get_type())

/* Settings */

static gboolean read_span(FlowPlot *self, GError **error) {
  const char *text = flow_setting_text(self, "span");
  if (!text || g_str_equal(text, "auto"))
    self->span = SPAN_AUTO;
  else if (g_str_equal(text, "stream"))
    self->span = SPAN_STREAM;
  else if (g_str_equal(text, "buffer"))
    self->span = SPAN_BUFFER;
  else if (!flow_text_parse_count(text, &self->span) || self->span < 1)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "span must be auto, stream, buffer or a number of rows such as 500, not '%s'.", text);
  return self->span <= self->most_rows ||
         flow_fail(error, FLOW_ERROR_SETTING, "span=%s is more than max-rows. Raise that too.", text);
}

static gboolean read_limit(FlowPlot *self, const char *name, double *limit, GError **error) {
  const char *text = flow_setting_text(self, name);
  FlowScalar value = {.f64 = NAN};
  if (text && !(flow_text_parse(FLOW_TYPE_F64, text, strlen(text), &value) && isfinite(value.f64)))
    return flow_fail(error, FLOW_ERROR_SETTING, "%s must be a finite number, not '%s'.", name, text);
  *limit = value.f64;
  return TRUE;
}

static gboolean read_settings(FlowPlot *self, GError **error) {
  FlowChart *chart = &self->chart;
  int kind = FLOW_CHART_LINE;
  self->most_rows = G_MAXINT64;
  if (!flow_setting_choice(self, "kind", FLOW_WORDS("line", "bar", "scatter"), &kind, error) ||
      !flow_setting_count(self, "max-rows", 1, &self->most_rows, error) || !read_span(self, error) ||
      !read_limit(self, "y-min", &chart->y_low, error) || !read_limit(self, "y-max", &chart->y_high, error))
    return FALSE;
  chart->kind = (FlowChartKind)kind;
  if (chart->y_low >= chart->y_high)
    return flow_fail(error, FLOW_ERROR_SETTING, "y-min must be less than y-max.");
  return flow_series_check(flow_setting_text(self, "x"), flow_setting_text(self, "y"), error);
}

static gboolean is_live(FlowPlot *self) {
  g_autoptr(GstQuery) query = gst_query_new_latency();
  gboolean answer = FALSE;
  if (gst_pad_peer_query(flow_element_get_sink_pad(&self->parent), query))
    gst_query_parse_latency(query, &answer, NULL, NULL);
  return answer;
}

/* A timestamp alone says little, since the result of a whole stream has that of its last buffer. */
static gint64 choose_span(FlowPlot *self, GstBuffer *first) {
  if (!(GST_BUFFER_PTS_IS_VALID(first) && GST_BUFFER_DURATION_IS_VALID(first)) && !is_live(self))
    return SPAN_STREAM;
  return self->chart.kind == FLOW_CHART_BAR ? SPAN_BUFFER : MIN(AUTO_ROWS, self->most_rows);
}

/* Output */

static gboolean show(FlowPlot *self, gboolean is_overdue, GError **error) {
  flow_alarm_cancel(&self->alarm);
  if (self->span > 0)
    flow_plot_points_keep_last(self->points, self->span);
  self->is_stale = FALSE;
  self->chart.title = flow_setting_text(self, "title");
  return flow_screen_show(&self->screen, &self->chart, self->points, is_overdue, error);
}

static gboolean show_the_rest(FlowElement *element, GError **error) {
  FlowPlot *self = FLOW_PLOT(element);
  return !self->points || !self->is_stale || show(self, TRUE, error);
}

static gboolean show_if_due(FlowPlot *self, GError **error) {
  if (flow_screen_is_due(&self->screen))
    return show(self, FALSE, error);
  /* A recording needs no alarm, and its frames should not depend on how fast it is read. */
  if (!self->alarm.entry && (!GST_CLOCK_TIME_IS_VALID(self->screen.time) || is_live(self)))
    flow_alarm_set(&self->alarm, g_get_monotonic_time() + LONGEST_WAIT);
  return TRUE;
}

/* Input */

static gboolean hold(FlowPlot *self, const FlowBatch *stored, GError **error) {
  if (self->span < 0 && stored->view.rows > self->most_rows - self->points->rows)
    return flow_fail(error, FLOW_ERROR_MEMORY,
                     "The chart would have more than %" G_GINT64_FORMAT " rows. Reduce or filter them first, set span "
                     "to a number of rows to show only the last ones, or raise max-rows.",
                     self->most_rows);
  if (!flow_plot_points_append(self->points, stored, error))
    return FALSE;
  /* Not for each buffer, since it moves every row that stays. */
  if (self->span > 0 && self->points->rows / 2 > self->span)
    flow_plot_points_keep_last(self->points, self->span);
  self->is_stale |= stored->view.rows > 0;
  return TRUE;
}

static gboolean take_rows(FlowPlot *self, const FlowBatch *batch, GError **error) {
  FlowStream *stream = flow_placement_get_stream(&self->placement, batch->device, error);
  g_autoptr(FlowBatch) projected = stream ? flow_projection_apply(self->projection, batch, stream, error) : NULL;
  if (!projected)
    return FALSE;
  FlowCutter cutter = {projected, FLOW_PIECE_ROWS, 0};
  while (!flow_element_is_stopping(&self->parent)) {
    g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
    if (!piece)
      return TRUE;
    g_autoptr(FlowBatch) stored = flow_placement_download(&self->placement, piece, error);
    if (!stored || (stored->view.rows > 0 && !hold(self, stored, error)))
      return FALSE;
  }
  return FALSE;
}

static gboolean chain(FlowElement *element, GstBuffer *input, GError **error) {
  FlowPlot *self = FLOW_PLOT(element);
  g_autoptr(GstBuffer) buffer = input;
  const FlowBatch *batch = flow_inlet_get_batch(&self->inlet, buffer, error);
  if (!batch)
    return FALSE;
  if (self->span == SPAN_AUTO)
    self->span = choose_span(self, buffer);
  if (self->span == SPAN_BUFFER)
    flow_plot_points_keep_last(self->points, 0);
  flow_screen_follow(&self->screen, buffer);
  FlowPhase outer = flow_phase_set(flow_buffer_get_phase(buffer));
  gboolean is_taken = take_rows(self, batch, error);
  flow_phase_set(outer);
  if (!is_taken || self->span == SPAN_STREAM)
    return is_taken;
  return self->span == SPAN_BUFFER ? show(self, FALSE, error) : !self->is_stale || show_if_due(self, error);
}

static gboolean fail_other_columns(const FlowPlot *self, const FlowSchema *schema, GError **error) {
  g_autofree char *before = flow_schema_to_string(self->points->schema);
  g_autofree char *after = flow_schema_to_string(schema);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "The chart's columns changed from (%s) to (%s), which one chart cannot show.", before, after);
}

static FlowProjection *project(FlowPlot *self, FlowSchema *input, GError **error) {
  return flow_series_project(input, flow_setting_text(self, "x"), flow_setting_text(self, "y"), error);
}

/* Rows of the old columns may still come first, so it does not matter whether any have. */
static gboolean try_schema(FlowElement *element, FlowSchema *input, GError **error) {
  FlowPlot *self = FLOW_PLOT(element);
  g_autoptr(FlowProjection) projection = project(self, input, error);
  if (!projection)
    return FALSE;
  const FlowSchema *schema = flow_projection_schema(projection);
  gboolean may_keep_rows = self->points && (self->span == SPAN_STREAM || self->span == SPAN_AUTO);
  return !may_keep_rows || flow_plot_points_suit_schema(self->points, schema) ||
         fail_other_columns(self, schema, error);
}

static gboolean follow_schema(FlowPlot *self, GError **error) {
  g_clear_pointer(&self->projection, flow_projection_free);
  self->projection = project(self, self->inlet.schema, error);
  if (!self->projection)
    return FALSE;
  FlowSchema *schema = flow_projection_schema(self->projection);
  if (self->points && flow_plot_points_adopt_schema(self->points, schema))
    return TRUE;
  if (self->points && self->points->rows > 0 && self->span == SPAN_STREAM)
    return fail_other_columns(self, schema, error);
  g_clear_pointer(&self->points, flow_plot_points_free);
  self->points = flow_plot_points_new(schema);
  return TRUE;
}

static gboolean set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  FlowPlot *self = FLOW_PLOT(element);
  return flow_inlet_set_caps(&self->inlet, caps, error) && follow_schema(self, error) &&
         flow_screen_negotiate(&self->screen, error);
}

/* Life cycle */

static void prepare(FlowElement *element) {
  const char *span = flow_setting_text(element, "span");
  if (!span || g_strv_contains(FLOW_WORDS("auto", "stream"), span))
    flow_excuse_encoded_sinks(flow_element_get_source_pad(element));
}

static gboolean drain(FlowElement *element, GError **error) {
  flow_ensure_ending(GST_ELEMENT(element));
  return show_the_rest(element, error);
}

static gboolean start(FlowElement *element, GError **error) {
  FlowPlot *self = FLOW_PLOT(element);
  self->is_stale = TRUE;
  flow_screen_rewind(&self->screen);
  return read_settings(self, error);
}

static void forget_stream(FlowPlot *self) {
  flow_alarm_cancel(&self->alarm);
  g_clear_pointer(&self->points, flow_plot_points_free);
  g_clear_pointer(&self->projection, flow_projection_free);
}

static void stop(FlowElement *element) {
  FlowPlot *self = FLOW_PLOT(element);
  /* The alarm may be ringing on another thread. */
  GST_PAD_STREAM_LOCK(flow_element_get_sink_pad(element));
  forget_stream(self);
  GST_PAD_STREAM_UNLOCK(flow_element_get_sink_pad(element));
  flow_inlet_reset(&self->inlet);
  flow_placement_reset(&self->placement);
}

static gboolean reset(FlowElement *element, GError **error) {
  FlowPlot *self = FLOW_PLOT(element);
  forget_stream(self);
  return start(element, error) && (!self->inlet.schema || follow_schema(self, error));
}

/* Told that a window is behind, a decoder upstream would drop frames, and their rows would be lost in silence. */
static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
    return gst_pad_event_default(pad, parent, event);
  gst_event_unref(event);
  return TRUE;
}

static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_plot_parent_class)->constructed(object);
  flow_pad_set_event_handler(flow_element_get_source_pad(FLOW_ELEMENT(object)), source_event);
}

static void flow_plot_class_init(FlowPlotClass *klass) {
  flow_class_describe(klass, "Dataflow plot", "Visualization/Dataflow",
                      "Draws a table as video frames of a line, bar or scatter chart with axes",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"t = linspace(0, 10, 500)\" "
                      "! flowplot x=t y=\"sin(t), cos(t)\" ! videoconvert ! pngenc ! filesink location=example.png");
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_SCREEN_CAPS);
  flow_class_add_text(
      klass, "x",
      "What runs along the chart, such as \"hour(pickup)\": a number, a timestamp or a string; row() if unset", NULL);
  flow_class_add_text(klass, "y",
                      "The series, such as \"fare, rate = fare / distance\"; the columns of numbers if unset", NULL);
  flow_class_add_text(klass, "kind", "The kind of chart: line, bar or scatter", "line");
  flow_class_add_text(klass, "span",
                      "What a frame shows: stream (one frame, at the end), buffer, a number of last rows such as 500, "
                      "or auto for stream unless the rows come from video, audio or a live source",
                      "auto");
  flow_class_add_text(klass, "title", "Text above the chart, such as \"Fares by hour\"", NULL);
  flow_class_add_text(klass, "y-min", "The bottom of the y axis, such as 0; it follows the values if unset", NULL);
  flow_class_add_text(klass, "y-max", "The top of the y axis, such as 100; it follows the values if unset", NULL);
  flow_class_add_text(klass, "max-rows", "The most rows in one chart, such as 1e6; more are an error", "2e7");
  flow_class_add_gather(klass);
  G_OBJECT_CLASS(klass)->constructed = constructed;
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->prepare = prepare;
  element_class->start = start;
  element_class->stop = stop;
  element_class->reset = reset;
  element_class->set_caps = set_caps;
  element_class->try_schema = try_schema;
  element_class->chain = chain;
  element_class->drain = drain;
}

static gboolean is_stopping(gpointer element) {
  return flow_element_is_stopping(element);
}

static void flow_plot_init(FlowPlot *self) {
  self->chart.interruption = (FlowInterruption){is_stopping, self};
  self->placement.element = GST_ELEMENT(self);
  self->screen.element = &self->parent;
  self->alarm = (FlowAlarm){.element = &self->parent, .hook = show_the_rest};
}
