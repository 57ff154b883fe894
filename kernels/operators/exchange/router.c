#include "kernels/operators/exchange/router.h"

#include "kernels/operators/exchange/cargo.h"
#include "kernels/operators/keys.h"
#include "kernels/operators/projection.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Arbitrary. Without a seed of its own, a rank's keys would crowd into one part of the hash tables downstream. */
#define SEED G_GUINT64_CONSTANT(0x6a09e667f3bcc909)
#define NULL_WORD G_GUINT64_CONSTANT(0xbb67ae8584caa73b)

enum { HALF_WORD = 32 };

typedef struct {
  FlowDictionary *dictionary;
  FlowArray hashes;
} StringHashes;

struct FlowRouter {
  FlowSchema *input;
  const char *by;
  guint n_ranks;
  FlowDevice *device; /* of the projection's tables and the hashes; NULL until there are any */
  FlowProjection *keys;
  StringHashes *strings; /* for each key */
};

static void clear_hashes(StringHashes *strings) {
  g_clear_pointer(&strings->dictionary, flow_dictionary_unref);
  g_clear_pointer(&strings->hashes.binding.storage, flow_storage_unref);
}

static void clear_keys(FlowRouter *router) {
  for (guint i = 0; router->strings && i < flow_projection_schema(router->keys)->n_fields; i++)
    clear_hashes(&router->strings[i]);
  g_clear_pointer(&router->strings, g_free);
  g_clear_pointer(&router->keys, flow_projection_free);
}

static gboolean read_keys(FlowRouter *router, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_items(router->by, error);
  if (!items)
    return FALSE;
  router->keys = flow_projection_new(router->input, NULL);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (!flow_projection_add(router->keys, item->name, item->expression, TRUE, error))
      return FALSE;
  }
  flow_projection_seal(router->keys);
  router->strings = g_new0(StringHashes, items->len);
  return TRUE;
}

FlowRouter *flow_router_new(FlowSchema *input, const char *by, guint n_ranks, GError **error) {
  FlowRouter *router = g_new(FlowRouter, 1);
  *router = (FlowRouter){flow_schema_ref(input), by, .n_ranks = n_ranks};
  if (!read_keys(router, error))
    g_clear_pointer(&router, flow_router_free);
  return router;
}

void flow_router_free(FlowRouter *router) {
  clear_keys(router);
  flow_schema_unref(router->input);
  g_free(router);
}

static FlowRef hash_string(StringHashes *strings, FlowWorkspace *work, FlowDictionary *dictionary, FlowRef code) {
  if (strings->dictionary != dictionary && !work->error) {
    clear_hashes(strings);
    guint32 count = flow_dictionary_size(dictionary);
    g_autofree guint64 *hashes = g_new0(guint64, (gsize)count + 1);
    for (guint32 i = 0; i < count; i++) {
      gsize length = 0;
      const char *text = flow_dictionary_get(dictionary, i, &length);
      hashes[i] = XXH3_64bits(text, length);
    }
    strings->hashes.type = FLOW_TYPE_U64;
    if (flow_stream_upload_table(work->stream, FLOW_TYPE_U64, hashes, (gint64)count + 1, &strings->hashes.binding,
                                 &work->error))
      strings->dictionary = flow_dictionary_ref(dictionary);
  }
  return work->error ? flow_build_u64(work->builder, 0) : flow_work_gather(work, &strings->hashes, code);
}

/* A whole float gives the word of the integer that it equals. */
static FlowRef word_of_number(FlowBuilder *builder, FlowRef value) {
  if (!flow_type_is_float(flow_builder_node(builder, value)->type))
    return flow_build_cast(builder, FLOW_TYPE_U64, value);
  FlowRef wide = flow_build_cast(builder, FLOW_TYPE_F64, value);
  FlowRef word = flow_build_order(builder, wide);
  static const FlowType integers[] = {FLOW_TYPE_I64, FLOW_TYPE_U64};
  for (gsize i = 0; i < G_N_ELEMENTS(integers); i++) {
    FlowRef whole = flow_build_cast(builder, integers[i], wide);
    FlowRef is_whole = flow_build_binary(builder, FLOW_OP_EQUAL, flow_build_cast(builder, FLOW_TYPE_F64, whole), wide);
    word = flow_build_if(builder, is_whole, flow_build_cast(builder, FLOW_TYPE_U64, whole), word);
  }
  return word;
}

static FlowRef choose_rank(FlowRouter *router, FlowWorkspace *work, const FlowBatch *keys) {
  FlowBuilder *builder = work->builder;
  const FlowRef *roots = flow_work_import(work, &keys->view, NULL);
  FlowRef hash = flow_build_u64(builder, SEED);
  for (guint i = 0; i < keys->schema->n_fields; i++) {
    FlowRef value = roots[FLOW_ROOT_VALUE(i)];
    FlowRef word = keys->dictionaries[i] ? hash_string(&router->strings[i], work, keys->dictionaries[i], value)
                                         : word_of_number(builder, value);
    word = flow_build_if(builder, roots[FLOW_ROOT_VALID(i)], word, flow_build_u64(builder, NULL_WORD));
    hash = flow_build_unary(builder, FLOW_OP_MIX, flow_build_binary(builder, FLOW_OP_ADD, hash, word));
  }
  FlowRef fraction = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, hash, HALF_WORD);
  FlowRef n_ranks = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = router->n_ranks});
  return flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, flow_build_binary(builder, FLOW_OP_MULTIPLY, fraction, n_ranks),
                         HALF_WORD);
}

static FlowRef to_high_half(FlowBuilder *builder, FlowRef number) {
  return flow_build_with(builder, FLOW_OP_SHIFT_LEFT, flow_build_cast(builder, FLOW_TYPE_U64, number), HALF_WORD);
}

/* A ticket has a row's rank in its high half and its place in the low one. So sorted tickets say both where each row
 * comes from and, by a search, where each rank's rows begin. */
static const FlowArrays *sort_tickets(const FlowRouter *router, FlowWorkspace *work, gint64 rows, FlowRef rank) {
  FlowBuilder *builder = work->builder;
  FlowRef place = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  FlowRef roots[] = {rank, flow_build_binary(builder, FLOW_OP_BIT_OR, to_high_half(builder, rank), place)};
  const FlowArrays *stored = flow_work_store(work, rows, roots, G_N_ELEMENTS(roots));
  FlowArrays *tickets = flow_work_arrays(work, NULL, 1);
  FlowStorage *sorted =
      work->error ? NULL
                  : flow_stream_backend(work->stream)
                        ->sort(work->stream, stored->at[0].binding.storage, g_bit_storage(router->n_ranks - 1),
                               stored->at[1].binding.storage, rows, &work->error);
  if (sorted) {
    tickets->rows = rows;
    flow_arrays_fill(tickets, 0, sorted);
  }
  return tickets;
}

static gboolean find_bounds(const FlowRouter *router, FlowWorkspace *work, const FlowArrays *tickets, gint64 *bounds,
                            GError **error) {
  FlowRef first = to_high_half(work->builder, flow_build_index(work->builder));
  FlowRef place = flow_work_search(work, tickets->at, first, flow_work_bounds(work, tickets)).low;
  const FlowArrays *places = flow_work_store(work, (gint64)router->n_ranks + 1, &place, 1);
  gsize size = ((gsize)router->n_ranks + 1) * sizeof *bounds;
  return flow_workspace_check(work, error) &&
         flow_stream_backend(work->stream)
             ->download(work->stream, 1, &places->at[0].binding.storage, &size, (void *[]){bounds}, error);
}

FlowBatch *flow_router_deal(FlowRouter *router, const FlowBatch *batch, FlowStream *stream, gint64 *bounds,
                            GError **error) {
  if (router->device && router->device != stream->device) {
    clear_keys(router);
    if (!read_keys(router, error))
      return NULL;
  }
  router->device = stream->device;
  g_autoptr(FlowBatch) keys = flow_projection_apply(router->keys, batch, stream, error);
  if (!keys)
    return NULL;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowArrays *tickets = sort_tickets(router, work, batch->view.rows, choose_rank(router, work, keys));
  if (!flow_workspace_check(work, error))
    return NULL;
  FlowRef place = flow_build_with(work->builder, FLOW_OP_BIT_AND, flow_work_column(work, tickets->at), G_MAXUINT32);
  g_autoptr(FlowBatch) cargo =
      flow_cargo_new_reordered(work, batch, flow_build_cast(work->builder, FLOW_TYPE_I64, place), error);
  return cargo && find_bounds(router, work, tickets, bounds, error) ? g_steal_pointer(&cargo) : NULL;
}
