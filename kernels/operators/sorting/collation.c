/* The reference's strings get the odd numbers, and any other string the even number between its neighbours. */
#include "kernels/operators/sorting/collation.h"

#include "common/types/error.h"
#include "kernels/operators/sorting/words.h"

#include <string.h>

static void clear_table(FlowCollation *collation) {
  g_clear_pointer(&collation->from, flow_dictionary_unref);
  g_clear_pointer(&collation->table.binding.storage, flow_storage_unref);
}

void flow_collation_clear(FlowCollation *collation) {
  clear_table(collation);
  g_clear_pointer(&collation->reference, flow_dictionary_unref);
  g_clear_pointer(&collation->sorted, g_free);
}

void flow_collation_set_reference(FlowCollation *collation, FlowDictionary *reference) {
  if (collation->reference == reference)
    return;
  flow_collation_clear(collation);
  collation->reference = flow_dictionary_ref(reference);
  guint32 size = flow_dictionary_size(reference);
  g_autofree guint32 *ranks = flow_dictionary_ranks(reference);
  collation->sorted = g_new0(guint32, (gsize)size + 1);
  for (guint32 code = 0; code < size; code++)
    collation->sorted[ranks[code]] = code;
}

static guint32 find_place(const FlowCollation *collation, const char *text, gsize length) {
  guint32 low = 0;
  for (guint32 high = flow_dictionary_size(collation->reference); low < high;) {
    guint32 middle = low + (high - low) / 2;
    gsize other_length;
    const char *other = flow_dictionary_get(collation->reference, collation->sorted[middle], &other_length);
    int order = memcmp(other, text, MIN(length, other_length));
    if (order == 0 && other_length == length)
      return 2 * middle + 1;
    if (order < 0 || (order == 0 && other_length < length))
      low = middle + 1;
    else
      high = middle;
  }
  return 2 * low;
}

static void make_table(FlowCollation *collation, FlowWorkspace *work, FlowDictionary *from) {
  clear_table(collation);
  guint32 size = flow_dictionary_size(from);
  g_autofree guint32 *places = g_new0(guint32, (gsize)size + 1);
  for (guint32 i = 0; i < size; i++) {
    gsize length;
    const char *text = flow_dictionary_get(from, i, &length);
    if (from == collation->reference)
      places[collation->sorted[i]] = 2 * i + 1;
    else
      places[i] = find_place(collation, text, length);
  }
  collation->table.type = FLOW_TYPE_U32;
  if (!work->error && flow_dictionary_size(collation->reference) > G_MAXINT32)
    flow_fail(&work->error, FLOW_ERROR_MEMORY, "A key has more than 2^31 distinct strings.");
  if (!work->error && flow_stream_upload_table(work->stream, FLOW_TYPE_U32, places, MAX(size, 1),
                                               &collation->table.binding, &work->error))
    collation->from = flow_dictionary_ref(from);
}

FlowRef flow_collate(FlowCollation *collation, FlowWorkspace *work, FlowRef code, FlowDictionary *from) {
  if (collation->from != from)
    make_table(collation, work, from);
  FlowRef place = flow_work_gather(work, &collation->table, code);
  place = flow_build_at_most(work->builder, place, 2 * (guint64)flow_dictionary_size(collation->reference));
  return flow_build_cast(work->builder, FLOW_TYPE_U32, place);
}
