#include "kernels/operators/frames/per-frame.h"

#include "common/batch/workspace.h"
#include "kernels/operators/aggregation.h"
#include "kernels/operators/frames/frame.h"
#include "kernels/operators/frames/framer.h"

typedef struct {
  FlowTransform base;
  FlowPerFrameSettings settings;
  char *own_by, *frame_by; /* the keys, without and with the frame's number */
  char *name;              /* of the column that holds it */
  FlowSchema *input, *numbered;
  FlowParameters *parameters;
  gint64 frames, rows; /* taken and given so far */
} PerFrame;

static FlowTransform *make(const PerFrame *per, gboolean is_numbered, GError **error) {
  const FlowPerFrameSettings *settings = &per->settings;
  if (!is_numbered)
    return settings->make(settings->data, per->input, settings->grouping, per->parameters, error);
  /* With no other key, a frame is a run. */
  FlowGrouping grouping = {per->frame_by, settings->grouping.runs || !per->own_by};
  return settings->make(settings->data, per->numbered, grouping, per->parameters, error);
}

static gboolean give_all(FlowTransform *inner, FlowStream *stream, GPtrArray *output, GError **error) {
  for (gboolean has_more = inner->give_more != NULL; has_more;) {
    g_autoptr(GPtrArray) more = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref);
    if (!inner->give_more(inner, stream, more, error))
      return FALSE;
    has_more = more->len > 0;
    g_ptr_array_extend_and_steal(output, g_steal_pointer(&more));
  }
  return TRUE;
}

static gboolean run(FlowTransform *inner, const FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                    GError **error) {
  gint64 most_rows = inner->most_rows ? inner->most_rows : batch->view.rows;
  for (gint64 done = 0; done < batch->view.rows; done += most_rows) {
    g_autoptr(FlowBatch) piece = flow_batch_slice(batch, done, MIN(batch->view.rows - done, most_rows));
    piece->is_passing = TRUE;
    if (!inner->methods->process(inner, piece, stream, output, error) || !give_all(inner, stream, output, error))
      return FALSE;
  }
  return !inner->methods->drain ||
         (inner->methods->drain(inner, stream, output, error) && give_all(inner, stream, output, error));
}

/* A summary's row() goes on from the frames before, and other results lose the column that was added. */
static FlowBatch *adapt(const PerFrame *per, const FlowBatch *result, FlowStream *stream) {
  FlowSchema *schema = per->base.schema;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_import(work, &result->view, NULL);
  g_autofree FlowDictionary **dictionaries = g_new(FlowDictionary *, schema->n_fields);
  for (guint i = 0; i < schema->n_fields; i++) {
    guint from = i + (!per->settings.summarises && i >= per->input->n_fields);
    roots[FLOW_ROOT_VALUE(i)] = roots[FLOW_ROOT_VALUE(from)];
    roots[FLOW_ROOT_VALID(i)] = roots[FLOW_ROOT_VALID(from)];
    dictionaries[i] = result->dictionaries[from];
  }
  if (per->settings.summarises)
    roots[FLOW_ROOT_ROW] =
        flow_build_binary(work->builder, FLOW_OP_ADD, roots[FLOW_ROOT_ROW], flow_work_i64(work, per->rows));
  return flow_work_batch(work, schema, result->view.rows, roots, dictionaries);
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  PerFrame *per = (PerFrame *)transform;
  gint64 count = batch->view.rows / flow_frame_rows(per->input);
  gboolean is_numbered = per->settings.summarises || count > 1;
  g_autoptr(FlowBatch) frames =
      is_numbered ? flow_frame_number(batch, per->numbered, per->name, per->frames, stream) : flow_batch_ref(batch);
  per->frames += count;
  g_autoptr(FlowTransform) inner = make(per, is_numbered, error);
  g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref);
  if (!inner || !run(inner, frames, stream, results, error))
    return FALSE;
  gint64 rows = 0;
  for (guint i = 0; i < results->len; i++) {
    FlowBatch *result = results->pdata[i];
    g_ptr_array_add(output, is_numbered ? adapt(per, result, stream) : flow_batch_ref(result));
    rows += result->view.rows;
  }
  per->rows += rows;
  return TRUE;
}

/* It holds nothing between frames but their count. */
static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  PerFrame *per = (PerFrame *)transform;
  PerFrame *other = (PerFrame *)successor;
  PerFrame old = *per;
  *per = *other;
  *other = old;
  other->base = per->base;
  per->base = old.base;
  per->base.most_rows = other->base.most_rows;
  per->frames = old.frames;
  per->rows = old.rows;
  return TRUE;
}

static void hand_over(const FlowTransform *transform, FlowTransform *successor) {
  const PerFrame *per = (const PerFrame *)transform;
  ((PerFrame *)successor)->frames = per->frames;
  ((PerFrame *)successor)->rows = per->rows;
}

static void free_per_frame(FlowTransform *transform) {
  PerFrame *per = (PerFrame *)transform;
  g_free(per->own_by);
  g_free(per->frame_by);
  g_free(per->name);
  flow_schema_unref(per->input);
  g_clear_pointer(&per->numbered, flow_schema_unref);
  flow_parameters_unref(per->parameters);
  g_free(per);
}

static char *choose_name(const FlowSchema *input) {
  GString *name = g_string_new(FLOW_HIDDEN "frame");
  while (flow_schema_find(input, name->str) >= 0)
    g_string_append_c(name, '+');
  return g_string_free(name, FALSE);
}

/* A summary's `by` may start with `frame`, which is there anyway. */
static gboolean add_frame_to_keys(PerFrame *per, GError **error) {
  g_autoptr(GPtrArray) keys = flow_parse_optional_items(per->own_by, error);
  gboolean summarises = per->settings.summarises;
  /* So that an error points into the user's own text. */
  g_autoptr(FlowSchema) names = summarises && flow_schema_find(per->input, "frame") < 0
                                    ? flow_frame_add_column(per->input, "frame")
                                    : flow_schema_ref(per->input);
  g_autoptr(FlowAggregation) checked = keys ? flow_aggregation_new(names, keys, per->parameters, error) : NULL;
  if (!checked)
    return FALSE;
  g_autofree char *others = g_strconcat(per->own_by ? ", " : "", per->own_by, NULL);
  const char *rest = others;
  for (guint i = 0; summarises && i < keys->len; i++) {
    const FlowItem *key = keys->pdata[i];
    if (!g_str_equal(key->name, "frame"))
      continue;
    if (i > 0 || key->is_named)
      return flow_syntax_fail(key->expression, error,
                              "On framed data the first key is always frame. Leave it out of by, or set per=stream.");
    rest = per->own_by + key->expression->end;
  }
  per->frame_by = g_strdup_printf("%scol('%s')%s", summarises ? "frame = " : "", per->name, rest);
  return TRUE;
}

FlowTransform *flow_per_frame_new(FlowSchema *input, const FlowPerFrameSettings *settings, FlowParameters *parameters,
                                  GError **error) {
  static const FlowTransformClass methods = {
      .process = process, .carry_on = carry_on, .free = free_per_frame, .hand_over = hand_over};
  PerFrame *per = g_new(PerFrame, 1);
  *per = (PerFrame){{&methods, .takes_frames = TRUE},
                    *settings,
                    .own_by = flow_syntax_is_blank(settings->grouping.by) ? NULL : g_strdup(settings->grouping.by),
                    .name = choose_name(input),
                    .input = flow_schema_ref(input),
                    .parameters = flow_parameters_ref(parameters)};
  g_autoptr(FlowTransform) transform = &per->base;
  per->settings.grouping.by = per->own_by;
  per->numbered = flow_frame_add_column(input, per->name);
  g_autoptr(FlowTransform) trial = add_frame_to_keys(per, error) ? make(per, settings->summarises, error) : NULL;
  if (!trial)
    return NULL;
  transform->schema = flow_schema_ref(trial->schema);
  transform->most_rows = FLOW_MOST_FRAMED_ROWS;
  return g_steal_pointer(&transform);
}
