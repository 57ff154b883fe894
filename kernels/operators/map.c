#include "kernels/operators/map.h"

#include "common/batch/stats.h"
#include "kernels/operators/frames/layers.h"

typedef struct {
  FlowTransform transform;
  GPtrArray *layers;
} RowWise;

static gboolean row_wise_process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                                 GError **error) {
  FlowBatch *result = flow_layers_apply(((RowWise *)transform)->layers, batch, stream, error);
  if (!result)
    return FALSE;
  result->view.trail = flow_stats_extend_trail(result->view.trail, stream);
  g_ptr_array_add(output, result);
  return TRUE;
}

static void row_wise_free(FlowTransform *transform) {
  g_ptr_array_unref(((RowWise *)transform)->layers);
  g_free(transform);
}

static FlowTransform *row_wise_new(GPtrArray *layers) {
  static const FlowTransformClass methods = {.process = row_wise_process, .free = row_wise_free};
  FlowProjection *last = flow_layers_last(layers);
  flow_projection_seal(last);
  RowWise *row_wise = g_new(RowWise, 1);
  *row_wise = (RowWise){{&methods, .schema = flow_schema_ref(flow_projection_schema(last))}, g_ptr_array_ref(layers)};
  row_wise->transform.takes_frames = flow_layers_read_neighbours(layers);
  row_wise->transform.most_rows = row_wise->transform.takes_frames ? FLOW_MOST_FRAMED_ROWS : 0;
  return &row_wise->transform;
}

static gboolean add_kept_item(FlowProjection *projection, FlowItem *item, GError **error) {
  /* An item of expr that was not named has its text as its name, and may be kept by it. */
  if (!item->is_named && flow_projection_add_defined(projection, item->name))
    return TRUE;
  gint earlier = item->is_named ? -1 : flow_schema_find(flow_projection_program(projection)->input, item->name);
  if (earlier >= 0 && *item->name) {
    flow_projection_add_input(projection, (guint)earlier);
    return TRUE;
  }
  if (item->is_named || item->expression->kind != FLOW_SYNTAX_NAME)
    return flow_syntax_fail(item->expression, error,
                            "keep takes only names of columns. Compute or rename them in expr.");
  item->expression->is_column = TRUE;
  return flow_projection_add(projection, item->name, item->expression, FALSE, error);
}

static gboolean add_kept(FlowProjection *projection, const char *keep, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_items(keep, error);
  g_autoptr(GHashTable) added = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; items && i < items->len; i++) {
    FlowItem *item = items->pdata[i];
    if (!g_hash_table_add(added, item->name))
      return flow_syntax_fail(item->expression, error, "The column '%s' is kept twice.", item->name);
    if (!add_kept_item(projection, item, error))
      return FALSE;
  }
  flow_schema_forget_unread(flow_projection_schema(projection));
  return items != NULL;
}

FlowTransform *flow_map_new(FlowSchema *input, const char *expr, const char *keep, FlowParameters *parameters,
                            GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_optional_items(expr, error);
  g_autoptr(GPtrArray) layers = items ? flow_layers_new(input, items, parameters, error) : NULL;
  if (!layers)
    return NULL;
  if (flow_syntax_is_blank(keep))
    flow_layers_add_all(layers, items);
  else if (!add_kept(flow_layers_last(layers), keep, error))
    return NULL;
  return row_wise_new(layers);
}

FlowTransform *flow_filter_new(FlowSchema *input, const char *expr, FlowParameters *parameters, GError **error) {
  g_autoptr(GPtrArray) no_items = g_ptr_array_new();
  g_autoptr(GPtrArray) layers = flow_layers_new(input, no_items, parameters, NULL);
  g_autoptr(FlowSyntax) condition = flow_parse_expression(expr, error);
  if (!condition || !flow_projection_add_filter(flow_layers_last(layers), condition, error))
    return NULL;
  flow_layers_add_all(layers, no_items);
  return row_wise_new(layers);
}
