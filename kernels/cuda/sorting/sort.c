/* The sorts that CUB does. */
#include "common/types/error.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"
#include "kernels/cuda/sorting/methods.h"

static gboolean run(FlowRadixSort *sort, GError **error) {
  const char *failure = flow_driver.cub.flow_radix_sort(sort);
  return !failure || flow_fail(error, FLOW_ERROR_DEVICE, "CUDA failed in a sort: %s.", failure);
}

/* Returns the sorted values or, for a kind that has none, the sorted keys. */
static FlowStorage *radix_sort(FlowStream *base, FlowRadixKind kind, FlowStorage *keys, guint bits, FlowStorage *values,
                               gint64 rows, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  gsize size = (gsize)rows * flow_radix_key_size(kind);
  gsize values_size = (gsize)rows * flow_radix_value_size(kind);
  g_autoptr(FlowStorage) sorted_keys = flow_cuda_allocate(stream, size, error);
  if (!sorted_keys || !flow_cuda_acquire(stream, keys, error))
    return NULL;
  g_autoptr(FlowStorage) sorted =
      values ? flow_cuda_allocate(stream, values_size, error) : flow_storage_ref(sorted_keys);
  if (!sorted || (values && !flow_cuda_acquire(stream, values, error)))
    return NULL;
  FlowRadixSort sort = {.kind = kind,
                        .keys = keys->data,
                        .sorted_keys = sorted_keys->data,
                        .values = values ? values->data : NULL,
                        .sorted_values = values ? sorted->data : NULL,
                        .rows = rows,
                        .bits = (int)MAX(bits, 1),
                        .stream = stream->lane->handle};
  g_autoptr(FlowStorage) scratch = run(&sort, error) ? flow_cuda_allocate(stream, sort.scratch_bytes, error) : NULL;
  if (!scratch)
    return NULL;
  sort.scratch = scratch->data;
  flow_cuda_stream_begin_launch(stream, "sort", NULL, rows);
  if (!run(&sort, error) || !flow_cuda_stream_end_launch(stream, rows, 2 * (size + values_size) + scratch->size, error))
    return NULL;
  flow_cuda_publish(sorted);
  return g_steal_pointer(&sorted);
}

FlowStorage *flow_cuda_sort(FlowStream *base, FlowStorage *keys, guint bits, FlowStorage *values, gint64 rows,
                            GError **error) {
  return radix_sort(base, FLOW_RADIX_U64_WITH_I64, keys, bits, values, rows, error);
}

static FlowType type_of_word(guint bits) {
  return bits > 32 ? FLOW_TYPE_U64 : FLOW_TYPE_U32;
}

static FlowRadixKind kind_of_pairs(guint bits, FlowType values) {
  if (flow_type_size(values) == sizeof(gint64))
    return bits > 32 ? FLOW_RADIX_U64_WITH_I64 : FLOW_RADIX_U32_WITH_I64;
  return bits > 32 ? FLOW_RADIX_U64_WITH_U32 : FLOW_RADIX_U32_WITH_U32;
}

/* Replaces `*order`, which has no storage at first, by its stable order under one more word. */
static void sort_by_word(FlowWorkspace *work, const FlowSortWords *words, guint word, FlowArray *order) {
  gint64 rows = words->view->rows;
  FlowRef roots[] = {flow_work_import(work, words->view, NULL)[1 + word],
                     flow_build_cast(work->builder, FLOW_TYPE_U32, flow_build_index(work->builder))};
  /* One random read of the word costs less than one of each column that it is made from. */
  if (order->binding.storage)
    roots[0] = flow_work_gather(work, flow_work_store(work, rows, roots, 1)->at, flow_work_column(work, order));
  g_autoptr(FlowStorage) before = g_steal_pointer(&order->binding.storage);
  const FlowArrays *pairs = flow_work_store(work, rows, roots, before ? 1 : 2);
  if (work->error)
    return;
  FlowStorage *sorted =
      radix_sort(work->stream, kind_of_pairs(words->bits[word], FLOW_TYPE_U32), pairs->at[0].binding.storage,
                 words->bits[word], before ? before : pairs->at[1].binding.storage, rows, &work->error);
  *order = (FlowArray){FLOW_TYPE_U32, {sorted, .stride = sizeof(guint32), .length = rows}};
}

gboolean flow_cuda_order(FlowStream *stream, const FlowSortWords *words, FlowArray *order, GError **error) {
  *order = (FlowArray){0};
  for (guint word = words->count; word-- > 0;) {
    g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
    sort_by_word(work, words, word, order);
    if (!flow_workspace_check(work, error))
      return FALSE;
  }
  return TRUE;
}

/* The order of stored words, of as many bits as `data` says. */
static FlowStorage *order_words(FlowCudaStream *stream, FlowStorage *words, gconstpointer data, GError **error) {
  guint bits = GPOINTER_TO_UINT(data);
  gint64 size = (gint64)flow_type_size(type_of_word(bits));
  gint64 rows = (gint64)words->size / size;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(&stream->base);
  FlowRef place = flow_build_cast(work->builder, FLOW_TYPE_U32, flow_build_index(work->builder));
  const FlowArrays *places = flow_work_store(work, rows, &place, 1);
  if (!flow_workspace_check(work, error))
    return NULL;
  return radix_sort(&stream->base, kind_of_pairs(bits, FLOW_TYPE_U32), words, bits, places->at->binding.storage, rows,
                    error);
}

gboolean flow_cuda_sort_load(FlowStream *stream, const FlowArrays *pairs, guint bits, FlowStorage **sorted,
                             FlowStorage **order, GError **error) {
  FlowStorage *words = pairs->at[0].binding.storage;
  g_assert(words->size == (gsize)pairs->rows * flow_type_size(type_of_word(bits)));
  *sorted = radix_sort(stream, kind_of_pairs(bits, pairs->at[1].type), words, bits, pairs->at[1].binding.storage,
                       pairs->rows, error);
  if (order)
    *order = *sorted ? flow_cuda_defer(words, (gsize)pairs->rows * sizeof(guint32), order_words, GUINT_TO_POINTER(bits))
                     : NULL;
  return *sorted != NULL;
}

static const struct Values {
  FlowType type;
  FlowRadixKind kind;
} kinds_of_values[] = {{FLOW_TYPE_U32, FLOW_RADIX_U32},
                       {FLOW_TYPE_I32, FLOW_RADIX_I32},
                       {FLOW_TYPE_F32, FLOW_RADIX_F32},
                       {FLOW_TYPE_F64, FLOW_RADIX_F64}};

/* A word that sorts as CUB sorts the value with these bits. */
static FlowRef build_key(FlowBuilder *builder, FlowType type, FlowRef bits) {
  guint width = 8 * flow_type_size(type);
  FlowRef sign = flow_build_u64(builder, (guint64)1 << (width - 1));
  FlowRef key = flow_build_cast(builder, FLOW_TYPE_U64, bits);
  if (type == FLOW_TYPE_I32)
    key = flow_build_binary(builder, FLOW_OP_BIT_XOR, key, sign);
  else if (flow_type_is_float(type))
    key = flow_build_if(builder, flow_build_binary(builder, FLOW_OP_LESS_EQUAL, key, sign),
                        flow_build_binary(builder, FLOW_OP_BIT_OR, key, sign),
                        flow_build_unary(builder, FLOW_OP_BIT_NOT, key));
  return flow_build_cast(builder, type_of_word(width), key);
}

static FlowStorage *make_order(FlowCudaStream *stream, FlowStorage *values, gconstpointer data, GError **error) {
  FlowType type = ((const struct Values *)data)->type;
  gint64 size = (gint64)flow_type_size(type);
  guint width = (guint)(8 * size);
  gint64 rows = (gint64)values->size / size;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(&stream->base);
  FlowRef bits = flow_work_column(work, &(FlowArray){type_of_word(width), {values, .stride = size, .length = rows}});
  FlowRef roots[] = {flow_build_bool(work->builder, TRUE), build_key(work->builder, type, bits)};
  g_auto(FlowView) view = {0};
  flow_work_view(work, rows, roots, G_N_ELEMENTS(roots), &view);
  FlowArray order;
  flow_cuda_order(&stream->base, &(FlowSortWords){&view, 1, &width}, &order, error);
  return order.binding.storage;
}

/* Places would double what each pass moves, and are seldom read. So they are found by a second sort, if need be. */
gboolean flow_cuda_sort_values(FlowStream *stream, const FlowArray *values, FlowStorage **sorted, FlowStorage **order,
                               GError **error) {
  const struct Values *kind = kinds_of_values;
  while (kind->type != values->type)
    kind++;
  FlowStorage *source = values->binding.storage;
  gint64 rows = values->binding.length;
  g_assert(source->size == (gsize)rows * flow_type_size(kind->type));
  *sorted = radix_sort(stream, kind->kind, source, 8 * flow_type_size(kind->type), NULL, rows, error);
  *order = *sorted ? flow_cuda_defer(source, (gsize)rows * sizeof(guint32), make_order, kind) : NULL;
  return *sorted != NULL;
}
