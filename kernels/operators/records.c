#include "kernels/operators/records.h"

#include "kernels/cpu/cpu.h"

/* Up to this many records, the host finds their order sooner than a GPU loads the kernels that would. */
enum { FEW_RECORDS = 4096 };

/* Builds the first `n_words` words of each row's record, in that order. They read slots 0 to `n_words`, whose bindings
 * are written to `bindings` and borrow their storage. Returns the number of the row's record. */
static FlowRef build_words(const FlowRecords *records, const FlowBinding *order, guint n_words, FlowBuilder *builder,
                           FlowRef *words, FlowBinding *bindings) {
  bindings[n_words] = *order;
  FlowRef number =
      order->storage ? flow_build_leaf(builder, FLOW_OP_COLUMN, FLOW_TYPE_I64, n_words) : flow_build_index(builder);
  for (guint word = 0; word < n_words; word++) {
    bindings[word] = (FlowBinding){records->storage, 8 * (gint64)word, records->stride, .length = records->count};
    words[word] = flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_U64, word, number);
  }
  return number;
}

/* One stable pass, by one word of the keys, in which each string is replaced by its rank. */
static gboolean sort_by_word(const FlowRecords *records, const FlowRecordKeys *keys, const FlowBinding *ranks,
                             guint word, FlowStream *stream, FlowBinding *order, GError **error) {
  guint n_words = flow_key_layout_words(keys->layout);
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *words = g_new(FlowRef, n_words);
  g_autofree FlowTerm *terms = g_new(FlowTerm, keys->n_keys);
  g_autofree FlowBinding *bindings = g_new(FlowBinding, n_words + 1 + keys->n_keys);
  FlowRef number = build_words(records, order, n_words, builder, words, bindings);
  flow_key_layout_unpack(keys->layout, builder, words, terms);
  for (guint key = 0; key < keys->n_keys; key++) {
    guint slot = n_words + 1 + key;
    bindings[slot] = ranks[key];
    if (ranks[key].storage)
      terms[key].value = flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_U32, slot, terms[key].value);
  }
  flow_key_layout_pack(keys->layout, builder, terms, words);

  FlowRef roots[] = {flow_build_bool(builder, TRUE), words[word], number};
  g_auto(FlowView) view = {.rows = records->count};
  flow_view_bind(&view, builder, roots, G_N_ELEMENTS(roots), bindings);
  FlowOutput outputs[2] = {0};
  if (!flow_stream_backend(stream)->evaluate(stream, &view, &(FlowEvaluation){.outputs = outputs}, error))
    return FALSE;
  g_autoptr(FlowStorage) sort_keys = outputs[0].storage;
  g_autoptr(FlowStorage) numbers = outputs[1].storage;
  g_clear_pointer(&order->storage, flow_storage_unref);
  guint bits = flow_key_layout_bits(keys->layout, word);
  FlowStorage *sorted = flow_stream_backend(stream)->sort(stream, sort_keys, bits, numbers, records->count, error);
  *order = (FlowBinding){sorted, .stride = 8, .length = records->count};
  return sorted != NULL;
}

static gboolean upload_ranks(const FlowDictionary *dictionary, FlowStream *stream, FlowBinding *table, GError **error) {
  if (!dictionary)
    return TRUE;
  g_autofree guint32 *ranks = flow_dictionary_ranks(dictionary);
  return flow_stream_upload_table(stream, FLOW_TYPE_U32, ranks, flow_dictionary_size(dictionary), table, error);
}

static gboolean sort_in_place(const FlowRecords *records, const FlowRecordKeys *keys, FlowStream *stream,
                              FlowBinding *order, GError **error) {
  g_autofree FlowBinding *ranks = g_new0(FlowBinding, keys->n_keys);
  gboolean ok = TRUE;
  for (guint key = 0; ok && key < keys->n_keys; key++)
    ok = upload_ranks(keys->dictionaries[key], stream, &ranks[key], error);
  for (guint word = flow_key_layout_words(keys->layout); ok && word-- > 0;)
    ok = sort_by_word(records, keys, ranks, word, stream, order, error);
  for (guint key = 0; key < keys->n_keys; key++)
    g_clear_pointer(&ranks[key].storage, flow_storage_unref);
  return ok;
}

static gboolean sort_on_host(const FlowRecords *records, const FlowRecordKeys *keys, FlowStream *stream,
                             FlowBinding *order, GError **error) {
  gsize size = (gsize)(records->count * records->stride);
  g_autoptr(FlowStorage) copy = flow_stream_download(stream, records->storage, size, error);
  if (!copy)
    return FALSE;
  g_autoptr(FlowStream) host = flow_stream_new(flow_cpu_device(), stream->owner, error);
  FlowBinding host_order = {0};
  gboolean ok =
      host && sort_in_place(&(FlowRecords){copy, records->count, records->stride}, keys, host, &host_order, error);
  g_autoptr(FlowStorage) sorted = host_order.storage;
  return ok && sorted && flow_stream_upload_table(stream, FLOW_TYPE_I64, sorted->data, records->count, order, error);
}

gboolean flow_records_sort(const FlowRecords *records, const FlowRecordKeys *keys, FlowStream *stream,
                           FlowBinding *order, GError **error) {
  *order = (FlowBinding){0};
  if (records->count < 2)
    return TRUE;
  gboolean on_host = !stream->device->is_host && records->count <= FEW_RECORDS;
  if ((on_host ? sort_on_host : sort_in_place)(records, keys, stream, order, error))
    return TRUE;
  g_clear_pointer(&order->storage, flow_storage_unref);
  return FALSE;
}
