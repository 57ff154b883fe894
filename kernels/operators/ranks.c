/* The strings lie in a few sorted *layers*, each many times as long as the next newer one, so that a short batch is not
 * made to move them all. */
#include "kernels/operators/ranks.h"

enum { GROWTH = 16, MOST_LAYERS = 10 }; /* enough for 2^32 strings */

typedef struct {
  FlowSortedString string;
  guint64 rank;
} Entry;

struct FlowRanks {
  GArray *by_code;             /* of guint64 */
  GArray *layers[MOST_LAYERS]; /* of Entry, oldest first. None is empty, and none ever changes. */
  guint n_layers;
};

FlowRanks *flow_ranks_new(void) {
  FlowRanks *ranks = g_new0(FlowRanks, 1);
  ranks->by_code = g_array_new(FALSE, FALSE, sizeof(guint64));
  return ranks;
}

void flow_ranks_free(FlowRanks *ranks) {
  for (guint i = 0; i < ranks->n_layers; i++)
    g_array_unref(ranks->layers[i]);
  g_array_unref(ranks->by_code);
  g_free(ranks);
}

gsize flow_ranks_bytes(const FlowRanks *ranks) {
  return ranks->by_code->len * (sizeof(Entry) + sizeof(guint64));
}

guint64 flow_ranks_get(const FlowRanks *ranks, guint32 code) {
  return g_array_index(ranks->by_code, guint64, code);
}

static Entry *entry_at(const GArray *layer, guint place) {
  return &g_array_index(layer, Entry, place);
}

static GArray *new_layer(guint length) {
  return g_array_set_size(g_array_new(FALSE, FALSE, sizeof(Entry)), length);
}

/* Takes the layer, and notes its ranks. */
static void push_layer(FlowRanks *ranks, GArray *layer) {
  for (guint i = 0; i < layer->len; i++)
    g_array_index(ranks->by_code, guint64, entry_at(layer, i)->string.code) = entry_at(layer, i)->rank;
  if (layer->len > 0)
    ranks->layers[ranks->n_layers++] = layer;
  else
    g_array_unref(layer);
}

static void merge_newest(FlowRanks *ranks) {
  g_autoptr(GArray) newer = ranks->layers[--ranks->n_layers];
  g_autoptr(GArray) older = ranks->layers[ranks->n_layers - 1];
  GArray *both = ranks->layers[ranks->n_layers - 1] = new_layer(older->len + newer->len);
  for (guint i = 0, j = 0; i + j < both->len;) {
    Entry *next = entry_at(both, i + j);
    gboolean is_older = j == newer->len || (i < older->len && entry_at(older, i)->rank < entry_at(newer, j)->rank);
    *next = is_older ? *entry_at(older, i++) : *entry_at(newer, j++);
  }
}

/* The old strings on either side of a new one; NULL at the ends. */
typedef struct {
  const Entry *before, *after;
} Gap;

/* `places` are where the last string that was looked for belongs in each layer. This one comes after it. */
static Gap find_gap(const FlowRanks *ranks, const FlowDictionary *strings, const FlowSortedString *string,
                    guint *places) {
  Gap gap = {0};
  for (guint i = 0; i < ranks->n_layers; i++) {
    const GArray *layer = ranks->layers[i];
    guint low = 0; /* so that the first steps, being always the same, are in the cache */
    for (guint high = layer->len; low < high;) {
      guint middle = low + (high - low) / 2;
      if (middle < places[i] || flow_sorted_string_compare(strings, &entry_at(layer, middle)->string, string) < 0)
        low = middle + 1;
      else
        high = middle;
    }
    places[i] = low;
    if (low > 0 && (!gap.before || entry_at(layer, low - 1)->rank > gap.before->rank))
      gap.before = entry_at(layer, low - 1);
    if (low < layer->len && (!gap.after || entry_at(layer, low)->rank < gap.after->rank))
      gap.after = entry_at(layer, low);
  }
  return gap;
}

/* How many strings have come since this one. The ends are older than any. */
static guint64 age_of(const Entry *entry, const FlowDictionary *strings) {
  return flow_dictionary_size(strings) - (entry ? (gint64)entry->string.code : -1);
}

/* The length of the start that two strings share. An end shares none. */
static gsize count_shared(const Entry *a, const Entry *b, const FlowDictionary *strings) {
  if (!a || !b)
    return 0;
  if (a->string.prefix != b->string.prefix)
    return (gsize)__builtin_clzll(a->string.prefix ^ b->string.prefix) / 8;
  gsize lengths[2];
  const char *texts[] = {flow_dictionary_get(strings, a->string.code, &lengths[0]),
                         flow_dictionary_get(strings, b->string.code, &lengths[1])};
  gsize count = 0;
  while (count < MIN(lengths[0], lengths[1]) && texts[0][count] == texts[1][count])
    count++;
  return count;
}

/* How many of a gap's new strings come before the two neighbours that are least alike. `usual` wins a tie. */
static guint find_break(Gap gap, const FlowDictionary *strings, const Entry *entries, guint count, guint usual) {
  guint best = 0;
  gsize least = G_MAXSIZE;
  for (guint i = 0; i <= count; i++) {
    gsize shared = count_shared(i > 0 ? &entries[i - 1] : gap.before, i < count ? &entries[i] : gap.after, strings);
    if (shared < least || (shared == least && i == usual)) {
      best = i;
      least = shared;
    }
  }
  return best;
}

/* Strings often rise or fall, as times and serial numbers do, and even shares would then use up any gap in a few
 * batches. So the new ones keep close to the younger neighbour, and leave room for the trend to last as long again.
 * If the ages say little, two trends may be closing in, and the room is left where the strings differ most. */
static gboolean fill_gap(Gap gap, const FlowDictionary *strings, Entry *entries, guint count) {
  enum { MOST_GUESSED_CROWDING = 64 };
  guint64 low = gap.before ? gap.before->rank : 0;
  guint64 high = gap.after ? gap.after->rank : G_MAXUINT64;
  if (high - low <= count)
    return FALSE;
  guint64 ages[] = {age_of(gap.before, strings), age_of(gap.after, strings)};
  guint64 shares = count * MAX(ages[0], ages[1]) / MIN(ages[0], ages[1]);
  guint n_low = ages[0] <= ages[1] ? count : 0;
  guint64 guessed_shares = (guint64)count * MIN(count, MOST_GUESSED_CROWDING);
  if (shares < guessed_shares) {
    shares = guessed_shares;
    n_low = find_break(gap, strings, entries, count, n_low);
  }
  guint64 step = MAX((high - low) / (shares + 1), 1);
  for (guint i = 0; i < count; i++)
    entries[i].rank = i < n_low ? low + (i + 1) * step : high - (count - i) * step;
  return TRUE;
}

gboolean flow_ranks_extend(FlowRanks *ranks, const FlowDictionary *strings) {
  g_autofree FlowSortedString *sorted = flow_dictionary_sort(strings, ranks->by_code->len);
  g_autoptr(GArray) added = new_layer(flow_dictionary_size(strings) - ranks->by_code->len);
  guint places[MOST_LAYERS] = {0};
  for (guint first = 0, end = 0; first < added->len; first = end) {
    Gap gap = find_gap(ranks, strings, &sorted[first], places);
    do
      entry_at(added, end)->string = sorted[end];
    while (++end < added->len &&
           (!gap.after || flow_sorted_string_compare(strings, &sorted[end], &gap.after->string) < 0));
    if (!fill_gap(gap, strings, entry_at(added, first), end - first))
      return FALSE;
  }
  g_array_set_size(ranks->by_code, flow_dictionary_size(strings));
  push_layer(ranks, g_steal_pointer(&added));
  while (ranks->n_layers > 1 &&
         ranks->layers[ranks->n_layers - 2]->len / GROWTH <= ranks->layers[ranks->n_layers - 1]->len)
    merge_newest(ranks);
  return TRUE;
}

GArray *flow_ranks_list(FlowRanks *ranks) {
  while (ranks->n_layers > 1)
    merge_newest(ranks);
  return g_array_ref(ranks->layers[0]);
}

static void replace_all(FlowRanks *ranks, GArray *layer) {
  g_array_unref(ranks->layers[--ranks->n_layers]);
  g_array_unref(ranks->by_code);
  ranks->by_code = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint64)), layer->len);
  push_layer(ranks, layer);
}

void flow_ranks_spread(FlowRanks *ranks) {
  g_autoptr(GArray) old = flow_ranks_list(ranks);
  GArray *layer = new_layer(old->len);
  guint64 step = G_MAXUINT64 / ((guint64)old->len + 1);
  for (guint i = 0; i < old->len; i++)
    *entry_at(layer, i) = (Entry){entry_at(old, i)->string, (i + 1) * step};
  replace_all(ranks, layer);
}

void flow_ranks_prune(FlowRanks *ranks, const guint32 *codes) {
  g_autoptr(GArray) old = flow_ranks_list(ranks);
  GArray *layer = new_layer(codes[old->len]);
  for (guint i = 0, kept = 0; i < old->len; i++) {
    const Entry *entry = entry_at(old, i);
    guint32 code = entry->string.code;
    if (codes[code + 1] > codes[code])
      *entry_at(layer, kept++) = (Entry){{entry->string.prefix, codes[code]}, entry->rank};
  }
  replace_all(ranks, layer);
}

guint32 flow_ranks_find(const GArray *list, guint64 rank) {
  const Entry *entry = entry_at(list, 0);
  for (guint count = list->len; count > 1; count -= count / 2)
    entry += entry[count / 2].rank <= rank ? count / 2 : 0;
  return entry->string.code;
}
