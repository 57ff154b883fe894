#include "kernels/operators/frames/filter-pass.h"

#include "common/batch/correlation.h"
#include "common/batch/workspace.h"
#include "common/expr/frame-index.h"
#include "kernels/operators/frames/weights.h"

/* Sums of one thing: the values, or a 1 for each null. */
typedef struct {
  FlowType type;
  FlowMatrix *window;
  FlowStorage *weights; /* on the device, once it has been used */
  FlowArrays *history;  /* of unframed data: the values of the last rows, or NULL for zeros */
} Channel;

struct FlowFilterPass {
  FlowBorder border;
  Channel values, nulls;
};

FlowFilterPass *flow_filter_pass_new(const FlowMatrix *window, FlowBorder border, FlowType type) {
  FlowFilterPass *pass = g_new(FlowFilterPass, 1);
  gsize size = sizeof *window + (gsize)(window->width * window->height) * sizeof(double);
  *pass = (FlowFilterPass){
      border, {type, .window = g_memdup2(window, size)}, {FLOW_TYPE_F32, .window = flow_weights_mark(window)}};
  return pass;
}

static void clear_channel(Channel *channel) {
  g_free(channel->window);
  g_clear_pointer(&channel->weights, flow_storage_unref);
  g_clear_pointer(&channel->history, flow_arrays_free);
}

void flow_filter_pass_free(FlowFilterPass *pass) {
  clear_channel(&pass->values);
  clear_channel(&pass->nulls);
  g_free(pass);
}

static FlowCorrelation describe(const Channel *channel, const FlowBatch *batch) {
  const FlowMatrix *window = channel->window;
  const FlowSchema *schema = batch->schema;
  gboolean is_upright = window->width < FLOW_CORRELATION_STEP && window->height > window->width;
  return (FlowCorrelation){.type = channel->type,
                           .frames = schema->width ? batch->view.rows / flow_frame_rows(schema) : 1,
                           .width = schema->width ? schema->width : batch->view.rows,
                           .height = MAX(schema->height, 1),
                           .is_upright = is_upright,
                           .strands = is_upright ? window->width : window->height,
                           .strand_length = flow_correlation_pad(is_upright ? window->height : window->width)};
}

static FlowStorage *upload_weights(const FlowMatrix *window, const FlowCorrelation *layout, FlowWorkspace *work) {
  gsize size = flow_type_size(layout->type);
  gsize count = (gsize)(layout->strands * layout->strand_length);
  g_autofree guint8 *weights = g_malloc0_n(count, size);
  for (gint64 i = 0; i < window->width * window->height; i++) {
    gint64 x = i % window->width;
    gint64 y = i / window->width;
    gint64 place = layout->is_upright ? x * layout->strand_length + y : y * layout->strand_length + x;
    FlowScalar weight = flow_op_compute_cast(layout->type, FLOW_TYPE_F64, (FlowScalar){.f64 = window->values[i]});
    flow_scalar_store(layout->type, weights + (gsize)place * size, weight);
  }
  return flow_stream_backend(work->stream)->upload(work->stream, weights, count * size, &work->error);
}

/* The row of the batch that stands at an index of the padded frames. */
static FlowTerm find_in_frames(const FlowFilterPass *pass, const FlowCorrelation *layout, FlowBuilder *builder) {
  const FlowMatrix *window = pass->values.window;
  gint64 pitch = flow_correlation_pitch(layout);
  gint64 lines = flow_correlation_lines(layout);
  FlowRef index = flow_build_index(builder);
  FlowRef across =
      flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_axis(builder, index, 1, pitch), (window->width - 1) / 2);
  FlowRef down = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_axis(builder, index, pitch, lines),
                                 (window->height - 1) / 2);
  FlowTerm x = flow_build_border_place(builder, pass->border, across, layout->width);
  FlowTerm y = flow_build_border_place(builder, pass->border, down, layout->height);
  FlowRef frame = flow_build_axis(builder, index, pitch * lines, G_MAXINT32);
  FlowRef line = flow_build_binary(builder, FLOW_OP_ADD,
                                   flow_build_with(builder, FLOW_OP_MULTIPLY, frame, layout->height), y.value);
  FlowRef start = flow_build_with(builder, FLOW_OP_MULTIPLY, line, layout->width);
  return (FlowTerm){flow_build_binary(builder, FLOW_OP_ADD, start, x.value),
                    flow_build_binary(builder, FLOW_OP_LOGICAL_AND, x.valid, y.valid)};
}

/* Likewise after the rows of the history, where it is not valid. */
static FlowTerm find_in_signal(const FlowFilterPass *pass, FlowWorkspace *work) {
  FlowBuilder *builder = work->builder;
  FlowRef earlier = flow_work_i64(work, pass->values.window->width - 1);
  FlowRef position = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_index(builder), earlier);
  return (FlowTerm){flow_build_with(builder, FLOW_OP_MAXIMUM, position, 0),
                    flow_build_binary(builder, FLOW_OP_LESS_EQUAL, earlier, flow_build_index(builder))};
}

/* `padded` is the batch's value at each index of the padded values, where that has one. */
static FlowRef correlate(Channel *channel, FlowWorkspace *work, const FlowBatch *batch, FlowTerm padded) {
  FlowBuilder *builder = work->builder;
  FlowCorrelation correlation = describe(channel, batch);
  FlowRef beyond = flow_build_constant(builder, channel->type, (FlowScalar){0});
  if (batch->schema->width == 0) {
    FlowArray none = {.type = channel->type};
    beyond = flow_work_gather(work, channel->history ? channel->history->at : &none, flow_build_index(builder));
  }
  FlowRef value = flow_build_if(builder, padded.valid, flow_build_cast(builder, channel->type, padded.value), beyond);
  gint64 rows = correlation.frames * flow_correlation_pitch(&correlation) * flow_correlation_lines(&correlation);
  const FlowArrays *values = flow_work_store(work, rows + FLOW_CORRELATION_SLACK, &value, 1);
  if (batch->schema->width == 0)
    flow_work_keep(work, &channel->history,
                   flow_work_slice(work, values, batch->view.rows, channel->window->width - 1));
  if (!channel->weights && !work->error)
    channel->weights = upload_weights(channel->window, &correlation, work);
  FlowArrays *sums = flow_work_arrays(work, &value, 1);
  if (!work->error) {
    correlation.values = values->at[0].binding.storage;
    correlation.weights = channel->weights;
    sums->rows = batch->view.rows;
    flow_arrays_fill(sums, 0, flow_stream_backend(work->stream)->correlate(work->stream, &correlation, &work->error));
  }
  return flow_work_column(work, sums->at);
}

FlowBatch *flow_filter_pass_apply(FlowFilterPass *pass, const FlowBatch *batch, FlowSchema *schema, FlowStream *stream,
                                  GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  guint last = schema->n_fields - 1;
  FlowCorrelation layout = describe(&pass->values, batch);
  FlowTerm position = schema->width ? find_in_frames(pass, &layout, builder) : find_in_signal(pass, work);
  const FlowRef *padded = flow_work_import(work, &batch->view, &position.value);
  FlowRef *roots = flow_work_import(work, &batch->view, NULL);
  roots[FLOW_ROOT_VALUE(last)] =
      correlate(&pass->values, work, batch, (FlowTerm){padded[FLOW_ROOT_VALUE(last)], position.valid});

  FlowRef is_null = flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, padded[FLOW_ROOT_VALID(last)]);
  if (pass->nulls.history || is_null != flow_build_bool(builder, FALSE)) {
    FlowRef nulls = correlate(&pass->nulls, work, batch, (FlowTerm){is_null, position.valid});
    roots[FLOW_ROOT_VALID(last)] = flow_build_with(builder, FLOW_OP_EQUAL, nulls, 0);
  }
  return flow_workspace_check(work, error) ? flow_work_batch(work, schema, batch->view.rows, roots, batch->dictionaries)
                                           : NULL;
}
