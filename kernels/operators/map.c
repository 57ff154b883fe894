#include "kernels/operators/map.h"

#include "common/batch/stats.h"
#include "kernels/operators/projection.h"

typedef struct {
  FlowTransform transform;
  FlowProjection *projection;
} RowWise;

static gboolean row_wise_process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                                 GError **error) {
  FlowBatch *result = flow_projection_apply(((RowWise *)transform)->projection, batch, stream, error);
  if (!result)
    return FALSE;
  result->view.trail = flow_stats_extend_trail(result->view.trail, stream);
  g_ptr_array_add(output, result);
  return TRUE;
}

static void row_wise_free(FlowTransform *transform) {
  flow_projection_free(((RowWise *)transform)->projection);
  g_free(transform);
}

/* Takes `projection`. */
static FlowTransform *row_wise_new(FlowProjection *projection) {
  static const FlowTransformClass methods = {.process = row_wise_process, .free = row_wise_free};
  flow_projection_seal(projection);
  RowWise *row_wise = g_new(RowWise, 1);
  *row_wise = (RowWise){{&methods, .schema = flow_schema_ref(flow_projection_schema(projection))}, projection};
  return &row_wise->transform;
}

static GPtrArray *define_items(FlowProjection *projection, const char *expr, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_optional_items(expr, error);
  for (guint i = 0; items && i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (!flow_projection_define(projection, item->name, item->expression, error))
      return NULL;
  }
  return g_steal_pointer(&items);
}

static gboolean add_kept_item(FlowProjection *projection, FlowItem *item, GError **error) {
  /* An item of expr that was not named has its text as its name, and may be kept by it. */
  if (!item->is_named && flow_projection_add_defined(projection, item->name))
    return TRUE;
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
  return items != NULL;
}

FlowTransform *flow_map_new(FlowSchema *input, const char *expr, const char *keep, FlowParameters *parameters,
                            GError **error) {
  g_autoptr(FlowProjection) projection = flow_projection_new(input, parameters);
  g_autoptr(GPtrArray) items = define_items(projection, expr, error);
  if (!items)
    return NULL;
  if (flow_syntax_is_blank(keep))
    flow_projection_add_all(projection, input->n_fields, items);
  else if (!add_kept(projection, keep, error))
    return NULL;
  return row_wise_new(g_steal_pointer(&projection));
}

FlowTransform *flow_filter_new(FlowSchema *input, const char *expr, FlowParameters *parameters, GError **error) {
  g_autoptr(FlowProjection) projection = flow_projection_new(input, parameters);
  g_autoptr(FlowSyntax) condition = flow_parse_expression(expr, error);
  if (!condition || !flow_projection_add_filter(projection, condition, error))
    return NULL;
  for (guint i = 0; i < input->n_fields; i++)
    flow_projection_add_input(projection, i);
  return row_wise_new(g_steal_pointer(&projection));
}
