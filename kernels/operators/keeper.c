#include "kernels/operators/keeper.h"

void flow_keeper_hold(GArray *held, FlowArrays *arrays, guint index) {
  FlowArray *array = &arrays->at[index];
  g_array_append_vals(held, &(FlowHeldWords){*array, &array->binding.storage}, 1);
}

void flow_keeper_hold_carry(GArray *held, FlowCarry *carry, const FlowReduction *reduction, guint word) {
  g_array_append_vals(held, &(FlowHeldWords){flow_carry_word(carry, reduction, word), &carry->storage}, 1);
}

static gboolean visit_held(FlowStream *stream, const FlowHeldWords *words, FlowWordVisitor *visitor, GError **error) {
  const FlowBinding *binding = &words->array.binding;
  g_autoptr(FlowStorage) copy = flow_stream_download(stream, *words->owner, (*words->owner)->size, error);
  if (!copy)
    return FALSE;
  flow_visit_words(visitor, copy->data + binding->offset, binding->length, binding->stride);
  if (!visitor->changes)
    return TRUE;
  FlowStorage *changed = flow_stream_backend(stream)->upload(stream, copy->data, copy->size, error);
  if (changed) {
    flow_storage_unref(*words->owner);
    *words->owner = changed;
  }
  return changed != NULL;
}

gboolean flow_keeper_visit(const FlowKeeper *keeper, guint word, FlowWordVisitor *visitor, GError **error) {
  if (keeper->reducer)
    return flow_stream_backend(keeper->stream)->reducer_visit(keeper->reducer, word, visitor, error);
  g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(FlowHeldWords));
  gboolean ok = keeper->list(keeper->data, word, held, error);
  for (guint i = 0; ok && i < held->len; i++) {
    const FlowHeldWords *words = &g_array_index(held, FlowHeldWords, i);
    ok = words->array.binding.length == 0 || visit_held(keeper->stream, words, visitor, error);
  }
  return ok;
}
