#include "kernels/operators/frames/frame.h"

#include "common/batch/stats.h"
#include "common/batch/workspace.h"
#include "common/types/error.h"
#include "kernels/operators/frames/framer.h"

enum { MOST_SIDE = 1 << 30 };

typedef struct {
  FlowTransform base;
  FlowFramer framer;
  gint64 frames; /* given so far */
} Frame;

gboolean flow_frame_check(gint64 width, gint64 height, GError **error) {
  return (width <= MOST_SIDE && height <= MOST_SIDE && width * height <= G_MAXINT32) ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "A frame of %" G_GINT64_FORMAT " by %" G_GINT64_FORMAT
                   " is too large. It must have fewer than 2^31 rows, and no side can pass 2^30.",
                   width, height);
}

FlowSchema *flow_frame_add_column(const FlowSchema *schema, const char *name) {
  FlowSchema *result = flow_schema_new_shaped_as(schema);
  gint place = flow_schema_find(schema, name);
  for (guint i = 0; i < schema->n_fields; i++)
    flow_schema_append(result, schema->fields[i].name, (gint)i == place ? FLOW_TYPE_I64 : schema->fields[i].type);
  if (place < 0)
    flow_schema_append(result, name, FLOW_TYPE_I64);
  return result;
}

/* The batch with each named column of `schema` set to a node. */
static FlowBatch *set_columns(FlowWorkspace *work, const FlowBatch *batch, FlowSchema *schema, const char *const *names,
                              const FlowRef *values) {
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  memcpy(roots, flow_work_import(work, &batch->view, NULL), batch->view.graph->n_roots * sizeof *roots);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, schema->n_fields);
  for (guint i = 0; i < batch->schema->n_fields; i++)
    dictionaries[i] = batch->dictionaries[i];
  for (guint i = 0; names[i]; i++) {
    guint column = (guint)flow_schema_find(schema, names[i]);
    roots[FLOW_ROOT_VALUE(column)] = values[i];
    roots[FLOW_ROOT_VALID(column)] = flow_build_bool(work->builder, TRUE);
    dictionaries[column] = NULL;
  }
  return flow_work_batch(work, schema, batch->view.rows, roots, dictionaries);
}

/* With one frame it is a scalar, which back ends take out of their loops. */
static FlowRef build_number(FlowWorkspace *work, gint64 rows, gint64 frame_rows, gint64 first) {
  FlowRef number = flow_work_i64(work, first);
  if (rows == frame_rows)
    return number;
  FlowRef within = flow_build_axis(work->builder, flow_build_index(work->builder), frame_rows, G_MAXINT64 / frame_rows);
  return flow_build_binary(work->builder, FLOW_OP_ADD, within, number);
}

FlowBatch *flow_frame_number(const FlowBatch *frames, FlowSchema *schema, const char *name, gint64 first,
                             FlowStream *stream) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef number = build_number(work, frames->view.rows, flow_frame_rows(schema), first);
  return set_columns(work, frames, schema, (const char *[]){name, NULL}, &number);
}

const char *const flow_frame_positions[] = {"px", "py", "frame", NULL};

static gboolean give_more(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Frame *frame = (Frame *)transform;
  FlowSchema *schema = transform->schema;
  gint64 frame_rows = flow_frame_rows(schema);
  g_autoptr(FlowBatch) batch = NULL;
  if (!flow_framer_take(&frame->framer, frame_rows, G_MAXINT64, stream, &batch, error))
    return FALSE;
  if (!batch)
    return TRUE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef index = flow_build_index(work->builder);
  FlowRef px = flow_build_axis(work->builder, index, 1, schema->width);
  FlowRef py = flow_build_axis(work->builder, index, schema->width, schema->height);
  FlowRef number = build_number(work, batch->view.rows, frame_rows, frame->frames);
  FlowBatch *result = set_columns(work, batch, schema, flow_frame_positions, (FlowRef[]){px, py, number});
  result->view.trail = flow_stats_extend_trail(batch->view.trail, stream);
  frame->frames += batch->view.rows / frame_rows;
  g_ptr_array_add(output, result);
  return TRUE;
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, G_GNUC_UNUSED FlowStream *stream,
                        G_GNUC_UNUSED GPtrArray *output, G_GNUC_UNUSED GError **error) {
  flow_framer_add(&((Frame *)transform)->framer, batch);
  return TRUE;
}

static gboolean drain(FlowTransform *transform, G_GNUC_UNUSED FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                      GError **error) {
  return flow_framer_finish(&((Frame *)transform)->framer, flow_frame_rows(transform->schema), error);
}

/* Between frames, any columns may follow. */
static gboolean carry_on(FlowTransform *transform, G_GNUC_UNUSED FlowTransform *successor) {
  return ((Frame *)transform)->framer.part.rows == 0;
}

static void free_frame(FlowTransform *transform) {
  flow_framer_clear(&((Frame *)transform)->framer);
  g_free(transform);
}

FlowTransform *flow_frame_new(FlowSchema *input, gint width, gint height) {
  static const FlowTransformClass methods = {process, drain, carry_on, .free = free_frame};
  FlowSchema *schema = flow_schema_ref(input);
  for (const char *const *name = flow_frame_positions; *name; name++) {
    g_autoptr(FlowSchema) before = schema;
    schema = flow_frame_add_column(before, *name);
  }
  schema->width = width;
  schema->height = height;
  Frame *frame = g_new0(Frame, 1);
  frame->base = (FlowTransform){&methods, schema, .give_more = give_more};
  return &frame->base;
}
