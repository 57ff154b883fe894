/* flowsweepsrc: every combination of some axes, last axis fastest.
 *
 * Its rows never exist in memory: the kernel that reads them works them out from their numbers. Its position and
 * duration are in rows of its shard. */
#include "kernels/operators/sweep.h"
#include "plugins/base/source.h"

/* Long enough that launches cost nothing, and short enough for a GPU to be stopped between them. */
#define DEFAULT_BATCH_ROWS (G_GINT64_CONSTANT(1) << 30)

G_DECLARE_FINAL_TYPE(FlowSweepSrc, flow_sweep_src, FLOW, SWEEP_SRC, FlowSource)

struct _FlowSweepSrc {
  FlowSource parent;
  FlowSweep *sweep;
  FlowBatch *whole;
  gint64 begin, position, end; /* among the rows of the whole */
};

G_DEFINE_FINAL_TYPE(FlowSweepSrc, flow_sweep_src, FLOW_TYPE_SOURCE)
GST_ELEMENT_REGISTER_DEFINE(flowsweepsrc, "flowsweepsrc", GST_RANK_NONE, flow_sweep_src_get_type())

static void move_to(FlowSweepSrc *self, gint64 position) {
  self->position = position;
  flow_source_set_progress(FLOW_SOURCE(self), GST_FORMAT_DEFAULT, position - self->begin, self->end - self->begin);
}

static gboolean start(FlowSource *source, GError **error) {
  FlowSweepSrc *self = FLOW_SWEEP_SRC(source);
  const char *axes = flow_setting_text(self, "axes");
  if (!axes)
    return flow_fail(error, FLOW_ERROR_SETTING, "Set axes to the columns to sweep, such as \"i = range(1000)\".");
  self->sweep = flow_sweep_new(axes, error);
  if (!self->sweep)
    return FALSE;
  self->begin = (gint64)flow_shard_begin(flow_source_get_shard(source), flow_sweep_rows(self->sweep));
  self->end = (gint64)flow_shard_end(flow_source_get_shard(source), flow_sweep_rows(self->sweep));
  move_to(self, self->begin);
  return TRUE;
}

static void stop(FlowSource *source) {
  FlowSweepSrc *self = FLOW_SWEEP_SRC(source);
  g_clear_pointer(&self->whole, flow_batch_unref);
  g_clear_pointer(&self->sweep, flow_sweep_free);
}

static gboolean next(FlowSource *source, FlowBatch **batch, GError **error) {
  FlowSweepSrc *self = FLOW_SWEEP_SRC(source);
  gint64 left = self->end - self->position;
  if (self->whole && left == 0)
    return TRUE;
  if (!self->whole) {
    FlowStream *stream = flow_source_get_stream(source, error);
    self->whole = stream ? flow_sweep_batch(self->sweep, stream, error) : NULL;
    if (!self->whole)
      return FALSE;
  }
  gint64 rows = MIN(left, flow_source_get_batch_rows(source, DEFAULT_BATCH_ROWS));
  *batch = flow_batch_slice(self->whole, self->position, rows);
  move_to(self, self->position + rows);
  return TRUE;
}

static void flow_sweep_src_class_init(FlowSweepSrcClass *klass) {
  flow_class_describe(klass, "Dataflow sweep", "Source/Dataflow",
                      "Gives a column for each axis, and a row for every combination of their values, last axis "
                      "fastest",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"s = linspace(80, 120, 3), v = [0.1, 0.2], i = "
                      "range(2)\" ! flowprint");
  FlowSourceClass *source_class = FLOW_SOURCE_CLASS(klass);
  source_class->start = start;
  source_class->stop = stop;
  source_class->next = next;
  flow_class_add_text(klass, "axes", "The axes, such as \"s = linspace(80, 120, 1000), v = [0.1, 0.2], i = range(10)\"",
                      NULL);
  flow_source_class_add_shard(source_class);
}

static void flow_sweep_src_init(G_GNUC_UNUSED FlowSweepSrc *self) {}
