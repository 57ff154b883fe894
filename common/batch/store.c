#include "common/batch/store.h"

#include "common/batch/lending.h"
#include "common/batch/workspace.h"

/* Values and bitmaps that one kernel writes. More would only make it slow to compile. */
enum { OUTPUTS_PER_PASS = 64 };

static gboolean is_validity(guint root) {
  return root > FLOW_ROOT_ROW && root % 2 == FLOW_ROOT_VALID(0) % 2;
}

/* Which stored columns are shared. The others are stored again. */
typedef enum {
  SHARE_ANY,
  SHARE_DENSE, /* with no gaps, and bitmaps that start at a byte */
  SHARE_WHOLE, /* dense, from the start of their storage */
} Sharing;

/* Storing one batch. Slots of the new batch start with the old batch's, which only row() goes on reading. */
typedef struct {
  const FlowView *view;
  Sharing sharing;
  FlowBuilder *builder;  /* of the new batch */
  FlowRef *roots;        /* of the new batch */
  GArray *bindings;      /* of the new batch, borrowing their storage */
  GPtrArray *made;       /* owns the new storage */
  GArray *computed;      /* the numbers of the roots that are evaluated */
  guint first_computed;  /* the slot of the first of those */
  FlowEvaluation result; /* its rows and selection */
} Store;

static void clear_store(Store *store) {
  flow_builder_free(store->builder);
  g_free(store->roots);
  g_array_unref(store->bindings);
  g_ptr_array_unref(store->made);
  g_array_unref(store->computed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Store, clear_store)

static guint add_binding(Store *store, FlowBinding binding) {
  g_array_append_val(store->bindings, binding);
  return store->bindings->len - 1;
}

static gboolean can_share(const FlowView *view, guint root, Sharing sharing) {
  const FlowNode *node = flow_graph_root(view->graph, root);
  if (is_validity(root) && flow_node_is_true(node))
    return TRUE;
  if (node->op != (is_validity(root) ? FLOW_OP_COLUMN_BIT : FLOW_OP_COLUMN) ||
      !flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE)))
    return FALSE;
  const FlowBinding *binding = &view->bindings[node->slot];
  gboolean is_packed = is_validity(root) || binding->stride == (gint64)flow_type_size(node->type);
  if (sharing == SHARE_DENSE)
    return is_packed && (!is_validity(root) || (binding->offset + view->start) % 8 == 0);
  return sharing == SHARE_ANY || (is_packed && view->start == 0 && binding->offset == 0);
}

static FlowRef share_root(Store *store, guint root) {
  const FlowNode *node = flow_graph_root(store->view->graph, root);
  if (node->op == FLOW_OP_CONSTANT)
    return flow_build_bool(store->builder, TRUE);
  FlowBinding binding = store->view->bindings[node->slot];
  binding.offset += store->view->start * (is_validity(root) ? 1 : binding.stride);
  binding.length = store->view->rows;
  return flow_build_leaf(store->builder, node->op, node->type, add_binding(store, binding));
}

/* Roots that are one node, stored in one way, get one output. */
static void plan_roots(Store *store) {
  const FlowGraph *graph = store->view->graph;
  for (guint root = FLOW_ROOT_VALUE(0); root < graph->n_roots; root++)
    if (can_share(store->view, root, store->sharing))
      store->roots[root] = share_root(store, root);

  store->first_computed = store->bindings->len;
  g_autofree guint *slots = g_new0(guint, 2 * (gsize)graph->n_nodes);
  for (guint root = FLOW_ROOT_VALUE(0); root < graph->n_roots; root++) {
    if (can_share(store->view, root, store->sharing))
      continue;
    guint *slot_after = &slots[2 * graph->roots[root] + is_validity(root)];
    if (!*slot_after) {
      *slot_after = add_binding(store, (FlowBinding){0}) + 1;
      g_array_append_val(store->computed, root);
    }
    store->roots[root] = flow_build_leaf(store->builder, is_validity(root) ? FLOW_OP_COLUMN_BIT : FLOW_OP_COLUMN,
                                         flow_graph_root(graph, root)->type, *slot_after - 1);
  }
}

/* The view's roots are the predicate, then the computed ones from number `first`. */
static gboolean evaluate_pass(Store *store, const FlowView *view, guint first, FlowStream *stream, GError **error) {
  guint count = view->graph->n_roots - 1;
  FlowOutput outputs[OUTPUTS_PER_PASS] = {0};
  for (guint i = 0; i < count; i++)
    outputs[i].as_bitmap = is_validity(g_array_index(store->computed, guint, first + i));
  FlowEvaluation result = {.outputs = outputs};
  if (!flow_stream_backend(stream)->evaluate(stream, view, &result, error))
    return FALSE;

  for (guint i = 0; i < count; i++) {
    gint64 stride = outputs[i].as_bitmap ? 0 : (gint64)flow_type_size(flow_graph_root(view->graph, 1 + i)->type);
    g_array_index(store->bindings, FlowBinding, store->first_computed + first + i) =
        (FlowBinding){outputs[i].storage, .stride = stride, .length = result.rows};
    g_ptr_array_add(store->made, outputs[i].storage);
  }
  if (result.selection)
    g_ptr_array_add(store->made, result.selection);
  store->result = (FlowEvaluation){.rows = result.rows, .selection = result.selection};
  return TRUE;
}

/* Evaluates `count` of the computed roots from number `first`. The view is the batch's, or a part that has only those.
 * Taking a part of a graph costs as much as the whole, so many passes are taken from parts of parts. */
static gboolean evaluate_parts(Store *store, const FlowView *view, guint first, guint count, FlowStream *stream,
                               GError **error) {
  enum { MOST_PARTS = 16 };
  g_autoptr(FlowBuilder) source = flow_builder_new();
  g_autofree FlowRef *all = g_new(FlowRef, view->graph->n_roots);
  flow_builder_import(source, view->graph, (FlowImport){0}, all);
  guint step = OUTPUTS_PER_PASS;
  while (count / MOST_PARTS > step)
    step *= MOST_PARTS;
  g_autofree FlowRef *roots = g_new(FlowRef, 1 + step);
  roots[FLOW_ROOT_PREDICATE] = all[FLOW_ROOT_PREDICATE];
  for (guint done = 0; done < MAX(count, 1); done += step) {
    guint size = MIN(step, count - done);
    for (guint i = 0; i < size; i++)
      roots[1 + i] = all[view == store->view ? g_array_index(store->computed, guint, done + i) : 1 + done + i];
    g_auto(FlowView) part = {.start = view->start, .rows = view->rows, .trail = view->trail};
    flow_view_bind(&part, source, roots, 1 + size, view->bindings);
    if (!(size <= OUTPUTS_PER_PASS ? evaluate_pass(store, &part, first + done, stream, error)
                                   : evaluate_parts(store, &part, first + done, size, stream, error)))
      return FALSE;
  }
  return TRUE;
}

static gboolean evaluate_roots(Store *store, FlowStream *stream, GError **error) {
  const GArray *computed = store->computed;
  return (computed->len == 0 && flow_node_is_true(flow_graph_root(store->view->graph, FLOW_ROOT_PREDICATE))) ||
         evaluate_parts(store, store->view, 0, computed->len, stream, error);
}

/* The old row(), at the place that each new row had. */
static FlowRef build_row(Store *store) {
  FlowBuilder *builder = store->builder;
  FlowRef index = flow_build_index(builder);
  if (store->result.selection) {
    gint64 spans = (store->view->rows + FLOW_SELECTION_SPAN - 1) / FLOW_SELECTION_SPAN;
    guint slot = add_binding(store, (FlowBinding){store->result.selection, .stride = 8, .length = spans});
    index = flow_build_lookup(builder, FLOW_OP_SELECTED, FLOW_TYPE_I64, slot, index);
  }
  guint start = add_binding(store, (FlowBinding){.scalar.i = store->view->start});
  index =
      flow_build_binary(builder, FLOW_OP_ADD, index, flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_I64, start));
  g_autofree FlowRef *roots = g_new(FlowRef, store->view->graph->n_roots);
  flow_builder_import(builder, store->view->graph, (FlowImport){.index = &index}, roots);
  return roots[FLOW_ROOT_ROW];
}

static gboolean is_stored(const FlowView *view, Sharing sharing) {
  for (guint root = FLOW_ROOT_VALUE(0); root < view->graph->n_roots; root++)
    if (!can_share(view, root, sharing))
      return FALSE;
  return flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE));
}

static FlowBatch *store_batch(FlowBatch *batch, Sharing sharing, FlowStream *stream, GError **error) {
  const FlowView *view = &batch->view;
  if (is_stored(view, sharing))
    return flow_batch_ref(batch);
  g_auto(Store) store = {
      .view = view,
      .sharing = sharing,
      .builder = flow_builder_new(),
      .roots = g_new(FlowRef, view->graph->n_roots),
      .bindings = g_array_new(FALSE, FALSE, sizeof(FlowBinding)),
      .made = g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref),
      .computed = g_array_new(FALSE, FALSE, sizeof(guint)),
      .result.rows = view->rows,
  };
  g_array_append_vals(store.bindings, view->bindings, view->graph->n_slots);
  plan_roots(&store);
  if (!evaluate_roots(&store, stream, error))
    return NULL;
  store.roots[FLOW_ROOT_PREDICATE] = flow_build_bool(store.builder, TRUE);
  store.roots[FLOW_ROOT_ROW] = build_row(&store);
  FlowView stored = {.rows = store.result.rows};
  flow_view_bind(&stored, store.builder, store.roots, view->graph->n_roots, (FlowBinding *)store.bindings->data);
  return flow_batch_new_like(batch, batch->device, &stored);
}

FlowBatch *flow_batch_store(FlowBatch *batch, FlowStream *stream, GError **error) {
  return store_batch(batch, SHARE_ANY, stream, error);
}

FlowBatch *flow_batch_store_dense(FlowBatch *batch, FlowStream *stream, GError **error) {
  return store_batch(batch, SHARE_DENSE, stream, error);
}

FlowBatch *flow_batch_apply_predicate(FlowBatch *batch, FlowStream *stream, GError **error) {
  gboolean is_pending = !flow_node_is_true(flow_graph_root(batch->view.graph, FLOW_ROOT_PREDICATE));
  return is_pending ? flow_batch_store(batch, stream, error) : flow_batch_ref(batch);
}

/* The distinct storage of a view, with the bytes of each that its rows can read. */
typedef struct {
  guint count;
  FlowStorage **sources, **copies;
  gsize *sizes;
  guint *places; /* for each slot that has storage, its place in those */
} Transfer;

static void clear_transfer(Transfer *transfer) {
  for (guint i = 0; i < transfer->count; i++)
    g_clear_pointer(&transfer->copies[i], flow_storage_unref);
  g_free(transfer->sources);
  g_free(transfer->copies);
  g_free(transfer->sizes);
  g_free(transfer->places);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, clear_transfer)

static gsize bytes_read(const FlowView *view, const FlowNode *node) {
  const FlowBinding *binding = &view->bindings[node->slot];
  gint64 length = flow_node_is_column(node) ? view->start + view->rows : binding->length;
  gsize bytes = binding->storage->size;
  if (node->op == FLOW_OP_COLUMN_BIT || node->op == FLOW_OP_GATHER_BIT)
    bytes = flow_bitmap_size(binding->offset + length);
  else if (node->op != FLOW_OP_SELECTED && binding->stride > 0)
    bytes = (gsize)(binding->offset + length * binding->stride);
  return MIN(bytes, binding->storage->size);
}

/* The storage's place among the sources, or the next free one. `known`, if there is one, has them from 1. */
static guint find_source(const Transfer *transfer, GHashTable *known, FlowStorage *storage) {
  if (known) {
    if (!g_hash_table_contains(known, storage))
      g_hash_table_insert(known, storage, GUINT_TO_POINTER(transfer->count + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(known, storage)) - 1;
  }
  guint place = 0;
  while (place < transfer->count && transfer->sources[place] != storage)
    place++;
  return place;
}

static Transfer plan_transfer(const FlowView *view) {
  enum { MOST_SEARCHED_SLOTS = 64 };
  guint n_slots = view->graph->n_slots;
  g_autoptr(GHashTable) known = n_slots > MOST_SEARCHED_SLOTS ? g_hash_table_new(NULL, NULL) : NULL;
  Transfer transfer = {0, g_new0(FlowStorage *, n_slots), g_new0(FlowStorage *, n_slots), g_new0(gsize, n_slots),
                       g_new0(guint, n_slots)};
  for (guint i = 0; i < view->graph->n_nodes; i++) {
    const FlowNode *node = &view->graph->nodes[i];
    FlowStorage *storage = flow_op_has_slot(node->op) ? view->bindings[node->slot].storage : NULL;
    if (!storage)
      continue;
    guint place = find_source(&transfer, known, storage);
    transfer.count = MAX(transfer.count, place + 1);
    transfer.sources[place] = storage;
    transfer.sizes[place] = MAX(transfer.sizes[place], bytes_read(view, node));
    transfer.places[node->slot] = place;
  }
  return transfer;
}

static FlowBatch *finish_transfer(const Transfer *transfer, const FlowBatch *batch, FlowDevice *device) {
  FlowView view;
  flow_view_copy(&view, &batch->view);
  for (guint slot = 0; slot < view.graph->n_slots; slot++) {
    if (view.bindings[slot].storage) {
      flow_storage_unref(view.bindings[slot].storage);
      view.bindings[slot].storage = flow_storage_ref(transfer->copies[transfer->places[slot]]);
    }
  }
  return flow_batch_new_like(batch, device, &view);
}

/* The bytes of the arrays that a stored batch gathers from, which only its row() does. */
static guint64 count_gathered_bytes(const FlowView *view) {
  guint64 bytes = 0;
  for (guint i = 0; i < view->graph->n_nodes; i++) {
    const FlowNode *node = &view->graph->nodes[i];
    if (node->op == FLOW_OP_GATHER && view->bindings[node->slot].storage)
      bytes += bytes_read(view, node);
  }
  return bytes;
}

/* A few rows of a sort would otherwise bring its whole order with them. Takes the batch. */
static FlowBatch *lighten_row(FlowBatch *batch, FlowStream *stream, GError **error) {
  enum { SPARE_BYTES = 1 << 16 };
  if (!batch || count_gathered_bytes(&batch->view) <= (guint64)batch->view.rows * sizeof(gint64) + SPARE_BYTES)
    return batch;
  g_autoptr(FlowBatch) heavy = batch;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_import(work, &heavy->view, NULL);
  const FlowArrays *row = flow_work_store(work, heavy->view.rows, &roots[FLOW_ROOT_ROW], 1);
  roots[FLOW_ROOT_ROW] = row->rows > 0 ? flow_work_column(work, row->at) : flow_build_index(work->builder);
  return flow_workspace_check(work, error)
             ? flow_work_batch(work, heavy->schema, heavy->view.rows, roots, heavy->dictionaries)
             : NULL;
}

FlowBatch *flow_batch_download(FlowBatch *batch, FlowStream *stream, FlowDevice *host, GError **error) {
  if (batch->device->is_host)
    return flow_batch_store(batch, stream, error);
  g_autoptr(FlowBatch) stored = lighten_row(store_batch(batch, SHARE_WHOLE, stream, error), stream, error);
  if (!stored)
    return NULL;
  g_auto(Transfer) transfer = plan_transfer(&stored->view);
  g_autofree void **targets = g_new(void *, transfer.count);
  for (guint i = 0; i < transfer.count; i++) {
    transfer.copies[i] = flow_storage_new_host(transfer.sizes[i], error);
    if (!transfer.copies[i])
      return NULL;
    targets[i] = transfer.copies[i]->data;
  }
  if (!flow_stream_backend(stream)->download(stream, transfer.count, transfer.sources, transfer.sizes, targets, error))
    return NULL;
  return finish_transfer(&transfer, stored, host);
}

static FlowStorage *upload(FlowStream *stream, FlowStorage *source, gsize size, GError **error) {
  const FlowLendingMethods *lending = flow_device_lending(stream->device);
  gboolean is_pinned = lending && size > 0 &&
                       (source->is_pinned ||
                        (source->is_lent && lending->locate(stream->device, source->data, size) == FLOW_WHERE_PINNED));
  if (!is_pinned)
    return flow_stream_backend(stream)->upload(stream, source->data, size, error);
  FlowForeignMemory memory = {.data = source->data, .size = size};
  return lending->borrow(stream, &memory, (GDestroyNotify)flow_storage_unref, flow_storage_ref(source), error);
}

FlowBatch *flow_batch_upload(FlowBatch *batch, FlowStream *stream, GError **error) {
  if (stream->device == batch->device)
    return flow_batch_ref(batch);
  g_assert(batch->device->is_host);
  g_auto(Transfer) transfer = plan_transfer(&batch->view);
  for (guint i = 0; i < transfer.count; i++) {
    transfer.copies[i] = upload(stream, transfer.sources[i], transfer.sizes[i], error);
    if (!transfer.copies[i])
      return NULL;
  }
  return finish_transfer(&transfer, batch, stream->device);
}
