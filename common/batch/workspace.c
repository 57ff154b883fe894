#include "common/batch/workspace.h"

static gsize size_of_arrays(guint count) {
  return sizeof(FlowArrays) + count * sizeof(FlowArray);
}

FlowArrays *flow_arrays_copy(const FlowArrays *arrays) {
  for (guint i = 0; i < arrays->count; i++)
    if (arrays->at[i].binding.storage)
      flow_storage_ref(arrays->at[i].binding.storage);
  return g_memdup2(arrays, size_of_arrays(arrays->count));
}

void flow_arrays_free(FlowArrays *arrays) {
  for (guint i = 0; i < arrays->count; i++)
    g_clear_pointer(&arrays->at[i].binding.storage, flow_storage_unref);
  g_free(arrays);
}

void flow_arrays_fill(FlowArrays *arrays, guint index, FlowStorage *storage) {
  FlowArray *array = &arrays->at[index];
  array->binding = (FlowBinding){storage, .stride = (gint64)flow_type_size(array->type), .length = arrays->rows};
}

void flow_arrays_share(FlowArrays *arrays, guint index, const FlowArray *array) {
  arrays->at[index] = *array;
  if (array->binding.storage)
    flow_storage_ref(array->binding.storage);
}

static void clear_binding(gpointer binding) {
  g_clear_pointer(&((FlowBinding *)binding)->storage, flow_storage_unref);
}

FlowWorkspace *flow_workspace_new(FlowStream *stream) {
  FlowWorkspace *work = g_new(FlowWorkspace, 1);
  *work = (FlowWorkspace){stream, flow_builder_new(), .bindings = g_array_new(FALSE, FALSE, sizeof(FlowBinding)),
                          .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)flow_arrays_free),
                          .blocks = g_ptr_array_new_with_free_func(g_free)};
  g_array_set_clear_func(work->bindings, clear_binding);
  return work;
}

void flow_workspace_free(FlowWorkspace *work) {
  flow_builder_free(work->builder);
  g_clear_error(&work->error);
  g_array_unref(work->bindings);
  g_ptr_array_unref(work->arrays);
  g_ptr_array_unref(work->blocks);
  g_free(work);
}

gboolean flow_workspace_check(const FlowWorkspace *work, GError **error) {
  if (work->error)
    g_propagate_error(error, g_error_copy(work->error));
  return !work->error;
}

FlowWorkspace *flow_work_begin_part(const FlowWorkspace *outer) {
  FlowWorkspace *part = flow_workspace_new(outer->stream);
  flow_workspace_check(outer, &part->error);
  return part;
}

FlowArrays *flow_work_end_part(FlowWorkspace *outer, FlowWorkspace *part, const FlowArrays *result) {
  if (!outer->error)
    outer->error = g_steal_pointer(&part->error);
  FlowArrays *kept = result ? flow_work_slice(outer, result, 0, result->rows) : NULL;
  flow_workspace_free(part);
  return kept;
}

gpointer flow_work_allocate(FlowWorkspace *work, gsize size) {
  gpointer block = g_malloc0(MAX(size, 1));
  g_ptr_array_add(work->blocks, block);
  return block;
}

void flow_work_keep(const FlowWorkspace *work, FlowArrays **kept, const FlowArrays *arrays) {
  if (work->error)
    return;
  FlowArrays *old = *kept;
  *kept = flow_arrays_copy(arrays);
  g_clear_pointer(&old, flow_arrays_free);
}

/* Nodes */

FlowRef *flow_work_refs(FlowWorkspace *work, guint count) {
  return flow_work_allocate(work, (count + 1) * sizeof(FlowRef));
}

FlowRef *flow_work_join(FlowWorkspace *work, const FlowRef *first, guint n_first, const FlowRef *second,
                        guint n_second) {
  FlowRef *refs = flow_work_refs(work, n_first + n_second);
  for (guint i = 0; i < n_first + n_second; i++)
    refs[i] = i < n_first ? first[i] : second[i - n_first];
  return refs;
}

static guint add_slot(FlowWorkspace *work, FlowBinding binding) {
  if (binding.storage)
    flow_storage_ref(binding.storage);
  g_array_append_val(work->bindings, binding);
  return work->bindings->len - 1;
}

FlowRef flow_work_scalar(FlowWorkspace *work, FlowType type, FlowScalar value) {
  return flow_build_leaf(work->builder, FLOW_OP_SCALAR, type, add_slot(work, (FlowBinding){.scalar = value}));
}

FlowRef flow_work_i64(FlowWorkspace *work, gint64 value) {
  return flow_work_scalar(work, FLOW_TYPE_I64, (FlowScalar){.i = value});
}

FlowRef flow_work_column(FlowWorkspace *work, const FlowArray *array) {
  return flow_build_leaf(work->builder, FLOW_OP_COLUMN, array->type, add_slot(work, array->binding));
}

FlowRef flow_work_bit(FlowWorkspace *work, FlowStorage *bitmap, gint64 offset, gint64 rows) {
  guint slot = add_slot(work, (FlowBinding){bitmap, offset, .length = rows});
  return flow_build_leaf(work->builder, FLOW_OP_COLUMN_BIT, FLOW_TYPE_BOOL, slot);
}

FlowRef flow_work_gather(FlowWorkspace *work, const FlowArray *array, FlowRef index) {
  return flow_build_lookup(work->builder, FLOW_OP_GATHER, array->type, add_slot(work, array->binding), index);
}

FlowRef *flow_work_read(FlowWorkspace *work, const FlowArrays *arrays, const FlowRef *index) {
  FlowRef *refs = flow_work_refs(work, arrays->count);
  for (guint i = 0; i < arrays->count; i++)
    refs[i] = index ? flow_work_gather(work, &arrays->at[i], *index) : flow_work_column(work, &arrays->at[i]);
  return refs;
}

FlowBounds flow_work_bounds(FlowWorkspace *work, const FlowArrays *arrays) {
  FlowRef low = flow_build_i64(work->builder, 0);
  return (FlowBounds){low, flow_work_i64(work, arrays->rows)};
}

FlowBounds flow_work_search(FlowWorkspace *work, const FlowArray *array, FlowRef value, FlowBounds within) {
  g_assert(array->type == FLOW_TYPE_U64);
  FlowBuilder *builder = work->builder;
  guint slot = add_slot(work, array->binding);
  FlowRef low = flow_build_search(builder, slot, value, within.low, within.high);
  FlowRef next = flow_build_with(builder, FLOW_OP_ADD, value, 1);
  FlowRef high = flow_build_search(builder, slot, next, within.low, within.high);
  return (FlowBounds){low, flow_build_if(builder, flow_build_with(builder, FLOW_OP_EQUAL, next, 0), within.high, high)};
}

/* Whether some slot is read both as a column and by a lookup, so that its binding cannot be moved. */
static gboolean shares_columns(const FlowGraph *graph) {
  g_autofree guint8 *uses = g_new0(guint8, graph->n_slots + 1);
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    if (flow_op_has_slot(node->op) && (uses[node->slot] |= flow_node_is_column(node) ? 1 : 2) == 3)
      return TRUE;
  }
  return FALSE;
}

/* Moves the bindings of the view's columns, so that index 0 reads its first row. */
static void move_columns(const FlowView *view, FlowBinding *bindings) {
  for (guint i = 0; i < view->graph->n_nodes; i++) {
    const FlowNode *node = &view->graph->nodes[i];
    if (!flow_node_is_column(node))
      continue;
    const FlowBinding *old = &view->bindings[node->slot];
    bindings[node->slot].offset = old->offset + view->start * (node->op == FLOW_OP_COLUMN ? old->stride : 1);
    bindings[node->slot].length = old->length - view->start;
  }
}

static FlowRef *import(FlowWorkspace *work, const FlowView *view, const FlowRef *position, gboolean keeps_axes) {
  FlowRef index = position ? *position : flow_build_index(work->builder);
  if (view->start != 0)
    index = flow_build_binary(work->builder, FLOW_OP_ADD, index, flow_work_i64(work, view->start));
  FlowImport how = {work->bindings->len, .index = &index,
                    .keeps_columns = !position && (view->start == 0 || !shares_columns(view->graph)),
                    .shift = keeps_axes ? view->start : 0};
  for (guint slot = 0; slot < view->graph->n_slots; slot++)
    add_slot(work, view->bindings[slot]);
  if (how.keeps_columns && view->graph->n_slots > 0)
    move_columns(view, &g_array_index(work->bindings, FlowBinding, how.first_slot));
  work->trail = view->trail ? view->trail : work->trail;
  FlowRef *roots = flow_work_refs(work, view->graph->n_roots);
  flow_builder_import(work->builder, view->graph, how, roots);
  return roots;
}

FlowRef *flow_work_import(FlowWorkspace *work, const FlowView *view, const FlowRef *position) {
  return import(work, view, position, FALSE);
}

FlowRef *flow_work_import_keeping_axes(FlowWorkspace *work, const FlowView *view) {
  return import(work, view, NULL, TRUE);
}

void flow_work_view(FlowWorkspace *work, gint64 rows, const FlowRef *roots, guint n_roots, FlowView *view) {
  *view = (FlowView){.rows = rows, .trail = work->trail};
  flow_view_bind(view, work->builder, roots, n_roots, (const FlowBinding *)work->bindings->data);
}

FlowBatch *flow_work_batch(FlowWorkspace *work, FlowSchema *schema, gint64 rows, const FlowRef *roots,
                           FlowDictionary *const *dictionaries) {
  if (work->error)
    return NULL;
  FlowView view;
  flow_work_view(work, rows, roots, FLOW_N_ROOTS(schema->n_fields), &view);
  FlowBatch *batch = flow_batch_new(schema, work->stream->device, &view);
  for (guint i = 0; dictionaries && i < schema->n_fields; i++)
    batch->dictionaries[i] = dictionaries[i] ? flow_dictionary_ref(dictionaries[i]) : NULL;
  return batch;
}

FlowBatch *flow_work_extend(FlowWorkspace *work, const FlowBatch *batch, FlowSchema *schema, const FlowTerm *terms,
                            FlowDictionary *const *dictionaries) {
  guint n_old = batch->schema->n_fields;
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  memcpy(roots, flow_work_import(work, &batch->view, NULL), FLOW_N_ROOTS(n_old) * sizeof *roots);
  g_autofree FlowDictionary **all = g_new0(FlowDictionary *, schema->n_fields);
  for (guint i = 0; i < n_old; i++)
    all[i] = batch->dictionaries[i];
  for (guint i = n_old; i < schema->n_fields; i++) {
    roots[FLOW_ROOT_VALUE(i)] = terms[i - n_old].value;
    roots[FLOW_ROOT_VALID(i)] = terms[i - n_old].valid;
    all[i] = dictionaries ? dictionaries[i - n_old] : NULL;
  }
  return flow_work_batch(work, schema, batch->view.rows, roots, all);
}

/* Steps */

FlowArrays *flow_work_arrays(FlowWorkspace *work, const FlowRef *roots, guint count) {
  FlowArrays *arrays = g_malloc0(size_of_arrays(count));
  arrays->count = count;
  for (guint i = 0; i < count; i++)
    arrays->at[i].type = roots ? flow_builder_node(work->builder, roots[i])->type : FLOW_TYPE_U64;
  g_ptr_array_add(work->arrays, arrays);
  return arrays;
}

FlowArrays *flow_work_select(FlowWorkspace *work, gint64 rows, FlowRef predicate, const FlowRef *roots, guint count) {
  FlowArrays *arrays = flow_work_arrays(work, roots, count);
  if (work->error || rows == 0 || predicate == flow_build_bool(work->builder, FALSE))
    return arrays;
  FlowRef *all = flow_work_refs(work, 1 + count);
  all[FLOW_ROOT_PREDICATE] = predicate;
  for (guint i = 0; i < count; i++)
    all[1 + i] = roots[i];
  g_auto(FlowView) view = {0};
  flow_work_view(work, rows, all, 1 + count, &view);
  g_autofree FlowOutput *outputs = g_new0(FlowOutput, count + 1);
  FlowEvaluation result = {.outputs = outputs};
  if (!flow_stream_backend(work->stream)->evaluate(work->stream, &view, &result, &work->error))
    return arrays;
  g_clear_pointer(&result.selection, flow_storage_unref);
  arrays->rows = result.rows;
  for (guint i = 0; i < count; i++)
    flow_arrays_fill(arrays, i, outputs[i].storage);
  return arrays;
}

FlowArrays *flow_work_store(FlowWorkspace *work, gint64 rows, const FlowRef *roots, guint count) {
  return flow_work_select(work, rows, flow_build_bool(work->builder, TRUE), roots, count);
}

FlowArrays *flow_work_slice(FlowWorkspace *work, const FlowArrays *arrays, gint64 first, gint64 rows) {
  FlowArrays *slice = flow_arrays_copy(arrays);
  g_ptr_array_add(work->arrays, slice);
  g_assert(work->error || (first >= 0 && rows >= 0 && rows <= arrays->rows - first));
  slice->rows = work->error ? 0 : rows;
  for (guint i = 0; i < slice->count; i++) {
    FlowBinding *binding = &slice->at[i].binding;
    binding->offset += first * binding->stride;
    binding->length = slice->rows;
  }
  return slice;
}

FlowArrays *flow_work_reverse(FlowWorkspace *work, const FlowArrays *arrays) {
  FlowArrays *reversed = flow_work_slice(work, arrays, 0, arrays->rows);
  for (guint i = 0; i < reversed->count && reversed->rows > 0; i++) {
    FlowBinding *binding = &reversed->at[i].binding;
    binding->offset += (reversed->rows - 1) * binding->stride;
    binding->stride = -binding->stride;
  }
  return reversed;
}

FlowArrays *flow_work_concatenate(FlowWorkspace *work, const FlowArrays *const *parts, guint n_parts) {
  gint64 rows = 0;
  for (guint part = 0; part < n_parts; part++)
    rows += parts[part]->rows;
  for (guint part = 0; part < n_parts; part++)
    if (parts[part]->rows == rows)
      return flow_work_slice(work, parts[part], 0, rows);

  FlowArrays *whole = flow_work_arrays(work, NULL, parts[0]->count);
  whole->rows = rows;
  g_autofree FlowSpan *spans = g_new(FlowSpan, n_parts);
  for (guint i = 0; i < whole->count; i++) {
    whole->at[i].type = parts[0]->at[i].type;
    gint64 size = (gint64)flow_type_size(whole->at[i].type);
    for (guint part = 0; part < n_parts; part++) {
      const FlowBinding *binding = &parts[part]->at[i].binding;
      g_assert(parts[part]->at[i].type == whole->at[i].type && (binding->stride == size || parts[part]->rows == 0));
      spans[part] = (FlowSpan){binding->storage, (gsize)binding->offset, (gsize)(parts[part]->rows * size)};
    }
    if (!work->error)
      flow_arrays_fill(whole, i,
                       flow_stream_backend(work->stream)->concatenate(work->stream, spans, n_parts, &work->error));
  }
  return work->error ? flow_work_slice(work, whole, 0, 0) : whole;
}

/* The last word is sorted first. Each of the others is stored, so that it can be read in the order so far. */
FlowArrays *flow_work_sort(FlowWorkspace *work, gint64 rows, const FlowRef *words, const guint *bits, guint n_words) {
  FlowRef index = flow_build_index(work->builder);
  FlowRef *roots = flow_work_refs(work, 1 + n_words);
  roots[0] = index;
  for (guint word = 0; word < n_words; word++)
    roots[1 + word] = words[word];
  const FlowArrays *stored = flow_work_store(work, rows, roots, 1 + n_words);
  FlowArrays *order = flow_work_arrays(work, &index, 1);
  if (stored->rows == 0)
    return order;
  order->rows = rows;
  flow_arrays_fill(order, 0, flow_storage_ref(stored->at[0].binding.storage));
  for (guint word = n_words; word-- > 0 && rows > 1 && !work->error;) {
    const FlowArray *keys = &stored->at[1 + word];
    if (word + 1 < n_words) {
      FlowRef key = flow_work_gather(work, keys, flow_work_column(work, order->at));
      keys = flow_work_store(work, rows, &key, 1)->at;
    }
    if (work->error)
      break;
    g_autoptr(FlowStorage) before = order->at[0].binding.storage;
    flow_arrays_fill(order, 0,
                     flow_stream_backend(work->stream)
                         ->sort(work->stream, keys->binding.storage, bits[word], before, rows, &work->error));
  }
  return work->error ? flow_work_slice(work, order, 0, 0) : order;
}

void flow_work_fetch(FlowWorkspace *work, const FlowArrays *arrays, gint64 row, FlowScalar *values) {
  const FlowDeviceClass *backend = flow_stream_backend(work->stream);
  g_autofree FlowSpan *spans = g_new(FlowSpan, arrays->count);
  for (guint i = 0; i < arrays->count; i++) {
    const FlowBinding *binding = &arrays->at[i].binding;
    spans[i] = (FlowSpan){binding->storage, (gsize)(binding->offset + row * binding->stride),
                          flow_type_size(arrays->at[i].type)};
    values[i].u = 0;
  }
  g_assert(work->error || (row >= 0 && row < arrays->rows));
  g_autoptr(FlowStorage) joined =
      work->error ? NULL : backend->concatenate(work->stream, spans, arrays->count, &work->error);
  g_autoptr(FlowStorage) copy = joined ? flow_stream_download(work->stream, joined, joined->size, &work->error) : NULL;
  gsize done = 0;
  for (guint i = 0; copy && i < arrays->count; done += spans[i++].size)
    values[i] = flow_scalar_load(arrays->at[i].type, copy->data + done);
}
