#include "kernels/operators/sweep.h"

#include "kernels/operators/axis.h"

struct FlowSweep {
  FlowSchema *schema;
  gint64 rows;
  guint n_axes;
  FlowAxis axes[];
};

static gboolean add_axis(FlowSweep *sweep, guint number, const FlowItem *item, GError **error) {
  if (flow_schema_find(sweep->schema, item->name) >= 0)
    return flow_syntax_fail(item->expression, error, "There is already an axis named '%s'.", item->name);
  if (!flow_axis_init(&sweep->axes[number], item->expression, error))
    return FALSE;
  flow_schema_append(sweep->schema, item->name, sweep->axes[number].type);
  return TRUE;
}

static gboolean count_rows(FlowSweep *sweep, const GPtrArray *items, GError **error) {
  sweep->rows = 1;
  for (guint i = 0; i < sweep->n_axes; i++)
    sweep->rows = MIN(sweep->rows, sweep->axes[i].size);
  for (guint i = 0; i < sweep->n_axes; i++) {
    const FlowItem *item = items->pdata[i];
    if (__builtin_mul_overflow(sweep->rows, sweep->axes[i].size, &sweep->rows))
      return flow_syntax_fail(item->expression, error, "With this axis the sweep has more than 2^63 - 1 rows.");
  }
  return TRUE;
}

FlowSweep *flow_sweep_new(const char *axes, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_items(axes, error);
  if (!items)
    return NULL;
  g_autoptr(FlowSweep) sweep = g_malloc0(sizeof(FlowSweep) + items->len * sizeof(FlowAxis));
  sweep->schema = flow_schema_new();
  sweep->n_axes = items->len;
  for (guint i = 0; i < items->len; i++) {
    if (!add_axis(sweep, i, items->pdata[i], error))
      return NULL;
  }
  return count_rows(sweep, items, error) ? g_steal_pointer(&sweep) : NULL;
}

void flow_sweep_free(FlowSweep *sweep) {
  for (guint i = 0; i < sweep->n_axes; i++)
    flow_axis_clear(&sweep->axes[i]);
  flow_schema_unref(sweep->schema);
  g_free(sweep);
}

gint64 flow_sweep_rows(const FlowSweep *sweep) {
  return sweep->rows;
}

static void build_view(const FlowSweep *sweep, const FlowBinding *bindings, FlowView *view) {
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *roots = g_new(FlowRef, FLOW_N_ROOTS(sweep->n_axes));
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(builder, TRUE);
  roots[FLOW_ROOT_ROW] = flow_build_index(builder);
  gint64 stride = sweep->rows;
  for (guint i = 0; i < sweep->n_axes; i++) {
    gint64 size = sweep->rows > 0 ? sweep->axes[i].size : 1;
    stride = MAX(stride / size, 1);
    FlowRef position = flow_build_axis(builder, roots[FLOW_ROOT_ROW], stride, size);
    FlowTerm term = flow_axis_build(&sweep->axes[i], builder, position, i * FLOW_AXIS_SLOTS);
    roots[FLOW_ROOT_VALUE(i)] = term.value;
    roots[FLOW_ROOT_VALID(i)] = term.valid;
  }
  flow_view_bind(view, builder, roots, FLOW_N_ROOTS(sweep->n_axes), bindings);
  view->rows = sweep->rows;
}

FlowBatch *flow_sweep_batch(const FlowSweep *sweep, FlowStream *stream, GError **error) {
  gsize n_slots = (gsize)sweep->n_axes * FLOW_AXIS_SLOTS;
  g_autofree FlowBinding *bindings = g_new0(FlowBinding, n_slots);
  gboolean is_bound = TRUE;
  for (gsize i = 0; is_bound && i < sweep->n_axes; i++)
    is_bound = flow_axis_bind(&sweep->axes[i], stream, &bindings[i * FLOW_AXIS_SLOTS], error);
  FlowView view = {0};
  if (is_bound)
    build_view(sweep, bindings, &view);
  for (gsize i = 0; i < n_slots; i++)
    g_clear_pointer(&bindings[i].storage, flow_storage_unref);
  if (!is_bound)
    return NULL;

  FlowBatch *batch = flow_batch_new(sweep->schema, stream->device, &view);
  for (guint i = 0; i < sweep->n_axes; i++)
    batch->dictionaries[i] = sweep->axes[i].dictionary ? flow_dictionary_ref(sweep->axes[i].dictionary) : NULL;
  return batch;
}
