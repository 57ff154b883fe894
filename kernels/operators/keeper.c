#include "kernels/operators/keeper.h"

void flow_keeper_hold(GArray *held, FlowArrays *arrays, guint index) {
  FlowArray *array = &arrays->at[index];
  g_array_append_vals(held, &(FlowHeldWords){*array, &array->binding.storage}, 1);
}

void flow_keeper_hold_carry(GArray *held, FlowCarry *carry, const FlowReduction *reduction, guint word) {
  g_array_append_vals(held, &(FlowHeldWords){flow_carry_word(carry, reduction, word), &carry->storage}, 1);
}

/* Marks the fields or, if `marks` is NULL, renumbers them. This is seldom needed, so the host does it. */
static gboolean visit_words(FlowStream *stream, const FlowHeldWords *words, guint shift, guint8 *marks,
                            const guint32 *table, GError **error) {
  const FlowBinding *binding = &words->array.binding;
  g_autoptr(FlowStorage) copy = flow_stream_download(stream, *words->owner, (*words->owner)->size, error);
  if (!copy)
    return FALSE;
  for (gint64 i = 0; i < binding->length; i++) {
    guint64 *word = (guint64 *)(copy->data + binding->offset + i * binding->stride);
    guint32 field = (guint32)(*word >> shift);
    if (marks)
      marks[field] = 1;
    else if (table)
      *word ^= (guint64)(field ^ table[field]) << shift;
  }
  FlowStorage *changed = marks ? NULL : flow_stream_backend(stream)->upload(stream, copy->data, copy->size, error);
  if (changed) {
    flow_storage_unref(*words->owner);
    *words->owner = changed;
  }
  return marks || changed;
}

static gboolean visit_all(const FlowKeeper *keeper, FlowRecordField field, guint8 *marks, const guint32 *table,
                          GError **error) {
  g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(FlowHeldWords));
  gboolean ok = keeper->list(keeper->data, field.word, held, error);
  for (guint i = 0; ok && i < held->len; i++) {
    const FlowHeldWords *words = &g_array_index(held, FlowHeldWords, i);
    ok = words->array.binding.length == 0 || visit_words(keeper->stream, words, field.shift, marks, table, error);
  }
  return ok;
}

gboolean flow_keeper_mark(const FlowKeeper *keeper, FlowRecordField field, guint8 *marks, GError **error) {
  if (!keeper->reducer)
    return visit_all(keeper, field, marks, NULL, error);
  return flow_stream_backend(keeper->stream)->reducer_mark(keeper->reducer, field.word, marks, error);
}

gboolean flow_keeper_renumber(const FlowKeeper *keeper, FlowRecordField field, const guint32 *table, gsize length,
                              GError **error) {
  if (!keeper->reducer)
    return visit_all(keeper, field, NULL, table, error);
  const FlowDeviceClass *backend = flow_stream_backend(keeper->stream);
  g_autoptr(FlowStorage) storage = backend->upload(keeper->stream, table, length * sizeof *table, error);
  return storage && backend->reducer_renumber(keeper->reducer, field.word, storage, error);
}
