#include "tests/check/device-rig.h"

#include "kernels/operators/devices.h"

#include <float.h>

static void clear_binding(gpointer binding) {
  g_clear_pointer(&((FlowBinding *)binding)->storage, flow_storage_unref);
}

static GArray *new_bindings(void) {
  GArray *bindings = g_array_new(FALSE, FALSE, sizeof(FlowBinding));
  g_array_set_clear_func(bindings, clear_binding);
  return bindings;
}

Rig *rig_new(void) {
  g_autoptr(GError) error = NULL;
  FlowDevice *device = flow_devices_open("auto", NULL, &error);
  g_assert_no_error(error);
  FlowStream *stream = flow_stream_new(device, "rig", &error);
  g_assert_no_error(error);
  Rig *rig = g_new(Rig, 1);
  *rig = (Rig){.stream = stream,
               .backend = device->backend,
               .builder = flow_builder_new(),
               .bindings = new_bindings(),
               .host_bindings = new_bindings(),
               .roots = g_array_new(FALSE, FALSE, sizeof(FlowRef))};
  rig_add_root(rig, flow_build_bool(rig->builder, TRUE));
  return rig;
}

void rig_free(Rig *rig) {
  g_array_unref(rig->roots);
  g_array_unref(rig->host_bindings);
  g_array_unref(rig->bindings);
  flow_builder_free(rig->builder);
  flow_stream_free(rig->stream);
  g_free(rig);
}

gboolean rig_is_emulated(void) {
  const char *stand_in = g_getenv("GST_FLOW_CUDA_STAND_IN");
  return stand_in && *stand_in;
}

gint32 rig_scaled(gint32 rows) {
  return rig_is_emulated() ? rows / 8 : rows;
}

guint64 rig_random(Rig *rig) {
  rig->seed += G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
  return flow_mix_u64(rig->seed);
}

double rig_random_between(Rig *rig, double low, double high) {
  return low + (high - low) * ((double)(rig_random(rig) >> 11) * 0x1p-53);
}

static FlowScalar edge_value(FlowType type, guint index) {
  /* clang-format off */
  static const double floats[RIG_EDGES] = {
      0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999999999999994, 3, -7, 0.1, 127.5, -128.5, 255.9, 65536, -32769,
      0x1p31, -0x1p31 - 1, 0x1p32, 0x1p52 + 1, 0x1p63, -0x1p63, 0x1p64, FLT_MAX, DBL_MAX, FLT_TRUE_MIN, DBL_TRUE_MIN,
      INFINITY, -INFINITY, NAN};
  static const gint64 integers[RIG_EDGES] = {
      0, 1, -1, 2, -2, 3, 7, -7, 10, 63, 64, 65, 127, -128, 255, 256, 32767, -32768, 65535, G_MAXINT32, -G_MAXINT32,
      G_MININT32, G_MAXUINT32, 1LL << 32, (1LL << 24) + 1, (1LL << 53) + 1, (1LL << 60) + (1LL << 36) + 1,
      3600000000000, -3600000000000, G_MAXINT64, G_MININT64, G_MININT64 + 1025};
  /* clang-format on */
  if (flow_type_is_float(type))
    return flow_op_compute_cast(type, FLOW_TYPE_F64, (FlowScalar){.f64 = floats[index]});
  return flow_op_compute_cast(type, FLOW_TYPE_I64, (FlowScalar){.i = integers[index]});
}

static FlowScalar random_value(Rig *rig, FlowType type) {
  guint64 choice = rig_random(rig);
  if (type == FLOW_TYPE_BOOL)
    return (FlowScalar){.u = choice & 1};
  if (!flow_type_is_float(type))
    return (FlowScalar){.i = (gint64)rig_random(rig) >> choice % 64};
  double value = ldexp(rig_random_between(rig, -1, 1), (int)(choice % 80) - 10);
  return flow_op_compute_cast(type, FLOW_TYPE_F64, (FlowScalar){.f64 = value});
}

gpointer rig_random_values(Rig *rig, FlowType type, gint64 length, guint repeats) {
  gsize size = flow_type_size(type);
  guint8 *values = g_malloc_n((gsize)length, size);
  for (gsize row = 0; row < (gsize)length; row++)
    flow_scalar_store(type, values + row * size,
                      row / RIG_EDGES < RIG_EDGES ? edge_value(type, row / repeats % RIG_EDGES)
                                                  : random_value(rig, type));
  return values;
}

static guint add_bindings(Rig *rig, FlowBinding binding, FlowBinding host_binding) {
  g_array_append_val(rig->bindings, binding);
  g_array_append_val(rig->host_bindings, host_binding);
  return rig->bindings->len - 1;
}

guint rig_bind(Rig *rig, const void *data, gsize size, FlowBinding layout) {
  g_autoptr(GError) error = NULL;
  FlowBinding host = layout;
  gpointer copy = g_memdup2(data, size);
  host.storage = flow_storage_wrap_host(copy, size, g_free, copy);
  layout.storage = rig->backend->upload(rig->stream, data, size, &error);
  g_assert_no_error(error);
  return add_bindings(rig, layout, host);
}

guint rig_bind_dense(Rig *rig, FlowType type, const void *values, gint64 length) {
  gsize size = flow_type_size(type);
  return rig_bind(rig, values, (gsize)length * size, (FlowBinding){.stride = (gint64)size, .length = length});
}

FlowRef rig_column(Rig *rig, FlowType type, const void *values, gint64 length) {
  return flow_build_leaf(rig->builder, FLOW_OP_COLUMN, type, rig_bind_dense(rig, type, values, length));
}

FlowRef rig_random_column(Rig *rig, FlowType type, gint64 length, guint repeats) {
  g_autofree gpointer values = rig_random_values(rig, type, length, repeats);
  return rig_column(rig, type, values, length);
}

FlowRef rig_scalar(Rig *rig, FlowType type, FlowScalar value) {
  FlowBinding binding = {.scalar = value};
  return flow_build_leaf(rig->builder, FLOW_OP_SCALAR, type, add_bindings(rig, binding, binding));
}

void rig_set_scalar(Rig *rig, FlowRef scalar, FlowScalar value) {
  guint slot = flow_builder_node(rig->builder, scalar)->slot;
  g_array_index(rig->bindings, FlowBinding, slot).scalar = value;
  g_array_index(rig->host_bindings, FlowBinding, slot).scalar = value;
}

void rig_set_predicate(Rig *rig, FlowRef predicate) {
  g_array_index(rig->roots, FlowRef, FLOW_ROOT_PREDICATE) = predicate;
}

void rig_add_root(Rig *rig, FlowRef root) {
  g_array_append_val(rig->roots, root);
}

void rig_clear_roots(Rig *rig) {
  g_array_set_size(rig->roots, 1);
}

static void bind_view(Rig *rig, const GArray *bindings, FlowView *view) {
  flow_view_bind(view, rig->builder, (const FlowRef *)rig->roots->data, rig->roots->len,
                 (const FlowBinding *)bindings->data);
}

void rig_view(Rig *rig, gint64 start, gint64 rows, FlowView *view) {
  *view = (FlowView){.start = start, .rows = rows};
  bind_view(rig, rig->bindings, view);
}

void rig_reduce(Rig *rig, FlowReducer *reducer, gint64 start, gint64 rows, gint64 most_keys) {
  g_autoptr(GError) error = NULL;
  g_auto(FlowView) view = {0};
  rig_view(rig, start, rows, &view);
  gboolean is_added = rig->backend->reducer_add(reducer, &view, most_keys, &error);
  g_assert_no_error(error);
  ck_assert(is_added);
}

gpointer rig_download(Rig *rig, FlowStorage *storage, gsize size) {
  g_autoptr(GError) error = NULL;
  gpointer copy = g_malloc(size + 1);
  ck_assert(storage && storage->size >= size);
  rig->backend->download(rig->stream, 1, &storage, &size, &copy, &error);
  g_assert_no_error(error);
  return copy;
}

static gboolean is_bitmap(const FlowGraph *graph, guint root) {
  return root % 2 == 0 && flow_graph_root(graph, root)->type == FLOW_TYPE_BOOL;
}

static gint64 count_spans(gint64 rows) {
  return (rows + FLOW_SELECTION_SPAN - 1) / FLOW_SELECTION_SPAN;
}

void rig_evaluate(Rig *rig, gint64 start, gint64 rows, gboolean bitmaps, Evaluated *result) {
  g_autoptr(GError) error = NULL;
  g_auto(FlowView) view = {0};
  rig_view(rig, start, rows, &view);
  g_autofree FlowOutput *outputs = g_new0(FlowOutput, view.graph->n_roots);
  for (guint root = 1; root < view.graph->n_roots; root++)
    outputs[root].as_bitmap = bitmaps && is_bitmap(view.graph, root);
  FlowEvaluation evaluation = {.outputs = outputs + 1};
  rig->backend->evaluate(rig->stream, &view, &evaluation, &error);
  g_assert_no_error(error);

  *result = (Evaluated){evaluation.rows, g_ptr_array_new_with_free_func(g_free), NULL};
  for (guint root = 1; root < view.graph->n_roots; root++) {
    g_autoptr(FlowStorage) storage = outputs[root].storage;
    gsize size = outputs[root].as_bitmap
                     ? flow_bitmap_size(evaluation.rows)
                     : (gsize)evaluation.rows * flow_type_size(flow_graph_root(view.graph, root)->type);
    g_ptr_array_add(result->outputs, rig_download(rig, storage, size));
    ck_assert((guintptr)storage->data % 64 == 0);
  }
  g_autoptr(FlowStorage) selection = evaluation.selection;
  ck_assert((selection == NULL) == flow_node_is_true(flow_graph_root(view.graph, FLOW_ROOT_PREDICATE)));
  if (selection)
    result->selection = rig_download(rig, selection, (gsize)count_spans(rows) * FLOW_SELECTION_WORDS * sizeof(guint64));
}

void evaluated_clear(Evaluated *evaluated) {
  g_clear_pointer(&evaluated->outputs, g_ptr_array_unref);
  g_clear_pointer(&evaluated->selection, g_free);
}

static FlowScalar read_binding(const FlowNode *node, const FlowBinding *binding, gint64 index) {
  if (index < 0 || index >= binding->length)
    return (FlowScalar){0};
  if (node->op == FLOW_OP_COLUMN_BIT || node->op == FLOW_OP_GATHER_BIT)
    return (FlowScalar){.u = (guint64)flow_bitmap_get(binding->storage->data, binding->offset + index)};
  return flow_scalar_load(node->type, binding->storage->data + binding->offset + index * binding->stride);
}

static FlowScalar compute_node(const FlowView *view, const FlowNode *node, const FlowScalar *values, gint64 index) {
  FlowScalar a = values[node->operands[0]];
  FlowType operand_type = view->graph->nodes[node->operands[0]].type;
  switch (node->op) {
  case FLOW_OP_CONSTANT: return node->constant;
  case FLOW_OP_INDEX: return (FlowScalar){.i = index};
  case FLOW_OP_SCALAR: return view->bindings[node->slot].scalar;
  case FLOW_OP_COLUMN:
  case FLOW_OP_COLUMN_BIT: return read_binding(node, &view->bindings[node->slot], index);
  case FLOW_OP_GATHER:
  case FLOW_OP_GATHER_BIT: return read_binding(node, &view->bindings[node->slot], a.i);
  case FLOW_OP_AXIS: return (FlowScalar){.i = a.i / node->axis.stride % node->axis.size};
  case FLOW_OP_IF: return values[node->operands[a.u ? 1 : 2]];
  case FLOW_OP_CAST: return flow_op_compute_cast(node->type, operand_type, a);
  case FLOW_OP_REINTERPRET: return a;
  case FLOW_OP_ORDER: return flow_op_compute_order(node->type, operand_type, a);
  default: return flow_op_compute(node->op, operand_type, a, values[node->operands[1]]);
  }
}

static gboolean is_nan(FlowType type, FlowScalar value) {
  return type == FLOW_TYPE_F32 ? isnan(value.f32) : type == FLOW_TYPE_F64 && isnan(value.f64);
}

static void check_row(const FlowGraph *graph, const FlowScalar *values, const Evaluated *result, gint64 place) {
  expect(place < result->rows, "only %" G_GINT64_FORMAT " rows were kept", result->rows);
  for (guint root = 1; root < graph->n_roots; root++) {
    const FlowNode *node = flow_graph_root(graph, root);
    const guint8 *output = result->outputs->pdata[root - 1];
    FlowScalar wanted = values[graph->roots[root]];
    FlowScalar got = is_bitmap(graph, root)
                         ? (FlowScalar){.u = (guint64)flow_bitmap_get(output, place)}
                         : flow_scalar_load(node->type, output + (gsize)place * flow_type_size(node->type));
    expect(got.u == wanted.u || (is_nan(node->type, got) && is_nan(node->type, wanted)),
           "row %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT
           ", root %u: %s operation %d of %#llx and %#llx is %#llx, not "
           "%#llx",
           place, result->rows, root, flow_type_name(node->type), node->op, (flow_u64)values[node->operands[0]].u,
           (flow_u64)values[node->operands[1]].u, (flow_u64)got.u, (flow_u64)wanted.u);
  }
}

void rig_check(Rig *rig, gint64 start, gint64 rows) {
  g_auto(Evaluated) result = {0};
  g_auto(FlowView) view = {0};
  rig_evaluate(rig, start, rows, TRUE, &result);
  bind_view(rig, rig->host_bindings, &view);
  const FlowGraph *graph = view.graph;
  g_autofree FlowScalar *values = g_new0(FlowScalar, graph->n_nodes);
  gsize n_words = (gsize)count_spans(rows) * FLOW_SELECTION_WORDS;
  g_autofree guint64 *selection = g_new0(guint64, n_words + 1);
  gint64 kept = 0;
  for (gint64 row = 0; row < rows; row++) {
    for (FlowRef ref = 0; ref < graph->n_nodes; ref++)
      values[ref] = compute_node(&view, &graph->nodes[ref], values, start + row);
    guint64 *span = selection + row / FLOW_SELECTION_SPAN * FLOW_SELECTION_WORDS;
    if (row % FLOW_SELECTION_SPAN == 0)
      span[0] = (guint64)kept;
    if (values[graph->roots[FLOW_ROOT_PREDICATE]].u) {
      span[1 + row % FLOW_SELECTION_SPAN / 64] |= (guint64)1 << row % 64;
      check_row(graph, values, &result, kept++);
    }
  }
  ck_assert_int_eq(result.rows, kept);
  ck_assert(!result.selection || memcmp(result.selection, selection, n_words * sizeof *selection) == 0);
}

TCase *rig_test_case(Suite *suite, const char *name) {
  TCase *test_case = tcase_create(name);
  tcase_set_timeout(test_case, 600);
  suite_add_tcase(suite, test_case);
  return test_case;
}
