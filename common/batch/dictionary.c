#include "common/batch/dictionary.h"

#define XXH_INLINE_ALL
#include <string.h>
#include <xxhash.h>

/* GLib's arrays and hash tables count in 32 bits and take no lengths, so this has its own. */
typedef struct {
  guint32 hash;
  guint32 code_after; /* the code plus one; 0 in an empty place */
} Place;

struct FlowDictionary {
  char *bytes; /* each string and its NUL, in the order of the codes */
  gsize byte_capacity;
  gsize *offsets; /* size + 1 of them, with room for half as many as there are places */
  guint32 size;
  Place *places; /* open addressing, at most half full */
  gsize n_places;
};

FlowDictionary *flow_dictionary_new(void) {
  FlowDictionary *dictionary = g_atomic_rc_box_new0(FlowDictionary);
  dictionary->n_places = 16;
  dictionary->places = g_new0(Place, dictionary->n_places);
  dictionary->offsets = g_new0(gsize, dictionary->n_places / 2 + 1);
  return dictionary;
}

FlowDictionary *flow_dictionary_copy(const FlowDictionary *dictionary) {
  FlowDictionary *copy = g_atomic_rc_box_dup(sizeof *dictionary, (FlowDictionary *)dictionary);
  copy->byte_capacity = dictionary->offsets[dictionary->size];
  copy->bytes = g_memdup2(dictionary->bytes, copy->byte_capacity);
  copy->offsets = g_memdup2(dictionary->offsets, (dictionary->n_places / 2 + 1) * sizeof(gsize));
  copy->places = g_memdup2(dictionary->places, dictionary->n_places * sizeof(Place));
  return copy;
}

FlowDictionary *flow_dictionary_ref(FlowDictionary *dictionary) {
  return g_atomic_rc_box_acquire(dictionary);
}

static void clear_dictionary(gpointer data) {
  FlowDictionary *dictionary = data;
  g_free(dictionary->bytes);
  g_free(dictionary->offsets);
  g_free(dictionary->places);
}

void flow_dictionary_unref(FlowDictionary *dictionary) {
  g_atomic_rc_box_release_full(dictionary, clear_dictionary);
}

guint32 flow_dictionary_size(const FlowDictionary *dictionary) {
  return dictionary->size;
}

gsize flow_dictionary_bytes(const FlowDictionary *dictionary) {
  return dictionary->byte_capacity + dictionary->n_places * (sizeof(Place) + sizeof(gsize) / 2);
}

const char *flow_dictionary_get(const FlowDictionary *dictionary, guint32 code, gsize *length) {
  g_assert(code < dictionary->size);
  if (length)
    *length = dictionary->offsets[code + 1] - dictionary->offsets[code] - 1;
  return dictionary->bytes + dictionary->offsets[code];
}

/* The string's place, or the empty one where it belongs. */
static Place *find_place(const FlowDictionary *dictionary, const char *text, gsize length, guint32 hash) {
  for (gsize index = hash;; index++) {
    Place *place = &dictionary->places[index & (dictionary->n_places - 1)];
    if (!place->code_after)
      return place;
    if (place->hash != hash)
      continue;
    gsize known_length;
    const char *known = flow_dictionary_get(dictionary, place->code_after - 1, &known_length);
    if (known_length == length && (length == 0 || memcmp(known, text, length) == 0))
      return place;
  }
}

static void double_places(FlowDictionary *dictionary) {
  gsize n_places = 2 * dictionary->n_places;
  Place *places = g_new0(Place, n_places);
  for (gsize old = 0; old < dictionary->n_places; old++) {
    if (!dictionary->places[old].code_after)
      continue;
    gsize index = dictionary->places[old].hash;
    while (places[index & (n_places - 1)].code_after)
      index++;
    places[index & (n_places - 1)] = dictionary->places[old];
  }
  g_free(dictionary->places);
  dictionary->places = places;
  dictionary->n_places = n_places;
  dictionary->offsets = g_renew(gsize, dictionary->offsets, n_places / 2 + 1);
}

static guint32 add_hashed(FlowDictionary *dictionary, const char *text, gsize length, guint32 hash) {
  Place *place = find_place(dictionary, text, length, hash);
  if (place->code_after)
    return place->code_after - 1;
  g_assert(dictionary->size < G_MAXUINT32 - 1);

  gsize begin = dictionary->offsets[dictionary->size];
  gsize end = begin + length + 1;
  if (end > dictionary->byte_capacity) {
    dictionary->byte_capacity = end + end / 2;
    dictionary->bytes = g_realloc(dictionary->bytes, dictionary->byte_capacity);
  }
  if (length)
    memcpy(dictionary->bytes + begin, text, length);
  dictionary->bytes[end - 1] = '\0';
  dictionary->offsets[++dictionary->size] = end;
  *place = (Place){hash, dictionary->size};
  if (dictionary->size == dictionary->n_places / 2)
    double_places(dictionary);
  return dictionary->size - 1;
}

guint32 flow_dictionary_add(FlowDictionary *dictionary, const char *text, gsize length) {
  return add_hashed(dictionary, text, length, (guint32)XXH3_64bits(text, length));
}

/* The places of a large dictionary are not in the cache, so each is asked for well before it is needed. */
void flow_dictionary_add_all(FlowDictionary *dictionary, const FlowDictionary *source, guint32 *codes) {
  enum { AHEAD = 16 };
  for (gsize i = 0; i < source->n_places; i++)
    if (source->places[i].code_after)
      codes[source->places[i].code_after - 1] = source->places[i].hash;
  for (guint32 code = 0; code < source->size; code++) {
    if (code + AHEAD < source->size)
      __builtin_prefetch(&dictionary->places[codes[code + AHEAD] & (dictionary->n_places - 1)]);
    gsize length = 0;
    const char *text = flow_dictionary_get(source, code, &length);
    codes[code] = add_hashed(dictionary, text, length, codes[code]);
  }
}

guint32 flow_dictionary_add_from(FlowDictionary *dictionary, const FlowDictionary *source, guint32 code) {
  gsize length = 0;
  const char *text = flow_dictionary_get(source, code, &length);
  return flow_dictionary_add(dictionary, text, length);
}

gboolean flow_dictionary_find(const FlowDictionary *dictionary, const char *text, gsize length, guint32 *code) {
  const Place *place = find_place(dictionary, text, length, (guint32)XXH3_64bits(text, length));
  if (place->code_after)
    *code = place->code_after - 1;
  return place->code_after != 0;
}

gint flow_dictionary_compare(const FlowDictionary *dictionary, guint32 a, guint32 b) {
  gsize a_length;
  gsize b_length;
  const char *a_text = flow_dictionary_get(dictionary, a, &a_length);
  const char *b_text = flow_dictionary_get(dictionary, b, &b_length);
  gint order = memcmp(a_text, b_text, MIN(a_length, b_length));
  return order ? order : (a_length > b_length) - (a_length < b_length);
}

static gint compare_sorted(gconstpointer a, gconstpointer b, gpointer dictionary) {
  return flow_sorted_string_compare(dictionary, a, b);
}

FlowSortedString *flow_dictionary_sort(const FlowDictionary *dictionary, guint32 first) {
  FlowSortedString *sorted = g_new(FlowSortedString, (gsize)dictionary->size - first + 1);
  for (guint32 code = first; code < dictionary->size; code++) {
    gsize length;
    const char *text = flow_dictionary_get(dictionary, code, &length);
    guint64 prefix = 0;
    memcpy(&prefix, text, MIN(length, sizeof prefix));
    sorted[code - first] = (FlowSortedString){GUINT64_FROM_BE(prefix), code};
  }
  qsort_r(sorted, dictionary->size - first, sizeof *sorted, compare_sorted, (gpointer)dictionary);
  return sorted;
}

guint32 *flow_dictionary_ranks(const FlowDictionary *dictionary) {
  g_autofree FlowSortedString *sorted = flow_dictionary_sort(dictionary, 0);
  guint32 *ranks = g_new0(guint32, (gsize)dictionary->size + 1);
  for (guint32 rank = 0; rank < dictionary->size; rank++)
    ranks[sorted[rank].code] = rank;
  return ranks;
}
