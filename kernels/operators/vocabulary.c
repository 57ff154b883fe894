#include "kernels/operators/vocabulary.h"

#include "common/types/error.h"

#include <stdlib.h>

FlowVocabulary *flow_vocabulary_new(void) {
  FlowVocabulary *vocabulary = g_new0(FlowVocabulary, 1);
  vocabulary->strings = flow_dictionary_new();
  return vocabulary;
}

static void forget_last(FlowVocabulary *vocabulary) {
  g_clear_pointer(&vocabulary->codes.storage, flow_storage_unref);
  g_clear_pointer(&vocabulary->ranks.storage, flow_storage_unref);
  g_clear_pointer(&vocabulary->last, flow_dictionary_unref);
}

void flow_vocabulary_free(FlowVocabulary *vocabulary) {
  forget_last(vocabulary);
  flow_dictionary_unref(vocabulary->strings);
  g_free(vocabulary->sorted);
  g_free(vocabulary);
}

static int compare_codes(const void *a, const void *b, void *strings) {
  return flow_dictionary_compare(strings, *(const guint32 *)a, *(const guint32 *)b);
}

/* The number of the first `known` sorted strings that come before `code`; at least `low`. */
static guint32 count_before(const FlowVocabulary *vocabulary, guint32 code, guint32 low, guint32 known) {
  for (guint32 high = known; low < high;) {
    guint32 middle = low + (high - low) / 2;
    if (flow_dictionary_compare(vocabulary->strings, vocabulary->sorted[middle], code) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Merges the strings from code `known` on into `sorted`, and returns where the earlier ranks went. */
static GArray *merge_new_strings(FlowVocabulary *vocabulary, guint32 known) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  guint32 n_added = size - known;
  g_autofree guint32 *added = g_new(guint32, n_added);
  for (guint32 i = 0; i < n_added; i++)
    added[i] = known + i;
  qsort_r(added, n_added, sizeof *added, compare_codes, vocabulary->strings);

  GArray *moves = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(guint32)), known + 1);
  guint32 *sorted = g_new0(guint32, size);
  guint32 old = 0;
  for (guint32 i = 0; i <= n_added; i++) {
    for (guint32 end = i < n_added ? count_before(vocabulary, added[i], old, known) : known; old < end; old++) {
      sorted[old + i] = vocabulary->sorted[old];
      g_array_index(moves, guint32, old + 1) = old + i + 1;
    }
    if (i < n_added)
      sorted[old + i] = added[i];
  }
  g_free(vocabulary->sorted);
  vocabulary->sorted = sorted;
  return moves;
}

/* Turns `table` from codes to ranks. */
static void rank_codes(const FlowVocabulary *vocabulary, guint32 *table, guint32 length) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  g_autofree guint32 *ranks = g_new0(guint32, (gsize)size + 1);
  for (guint32 place = 0; place < size; place++)
    ranks[vocabulary->sorted[place]] = place + 1;
  for (guint32 i = 0; i < length; i++)
    table[i] = ranks[table[i]];
}

gboolean flow_vocabulary_meet(FlowVocabulary *vocabulary, FlowDictionary *dictionary, FlowStream *stream,
                              GArray **moves, GError **error) {
  if (dictionary == vocabulary->last)
    return TRUE;
  forget_last(vocabulary);
  guint32 known = flow_dictionary_size(vocabulary->strings);
  guint32 length = flow_dictionary_size(dictionary);
  if ((guint64)known + length > G_MAXINT32)
    return flow_fail(error, FLOW_ERROR_MEMORY, "A column has more than 2^31 distinct strings.");
  g_autofree guint32 *table = g_new(guint32, (gsize)length + 1);
  for (guint32 code = 0; code < length; code++) {
    gsize bytes;
    const char *text = flow_dictionary_get(dictionary, code, &bytes);
    table[code] = flow_dictionary_add(vocabulary->strings, text, bytes);
  }
  if (!flow_stream_upload_table(stream, FLOW_TYPE_U32, table, length, &vocabulary->codes, error))
    return FALSE;
  if (vocabulary->is_ranked) {
    if (flow_dictionary_size(vocabulary->strings) > known)
      *moves = merge_new_strings(vocabulary, known);
    rank_codes(vocabulary, table, length);
    if (!flow_stream_upload_table(stream, FLOW_TYPE_U32, table, length, &vocabulary->ranks, error))
      return FALSE;
  }
  vocabulary->last = flow_dictionary_ref(dictionary);
  return TRUE;
}
