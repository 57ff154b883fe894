#include "common/formats/text/short-strings.h"

#include "common/formats/text/notation.h"

enum { MOST_STRINGS = 1 << 17, PLACES_A_STRING = 4 };

static gboolean is_plain(const char *text, gsize length) {
  return length > 0 && length <= FLOW_SHORT_STRING && !flow_notation_is_space(text[0]) &&
         !flow_notation_is_space(text[length - 1]) && strcspn(text, "\"\\") == length;
}

FlowShortStrings *flow_short_strings_new(const FlowDictionary *dictionary) {
  guint32 size = flow_dictionary_size(dictionary);
  if (size > MOST_STRINGS)
    return NULL;
  guint bits = g_bit_storage((gulong)size * PLACES_A_STRING);
  FlowShortStrings *strings = g_malloc0(sizeof *strings + (((gsize)1 << bits) + 1) * sizeof(FlowShortPlace));
  strings->shift = 64 - bits;
  for (guint32 code = 0; code < size; code++) {
    gsize length = 0;
    const char *text = flow_dictionary_get(dictionary, code, &length);
    if (!is_plain(text, length))
      continue;
    char padded[sizeof(FlowShortKey)] = {0};
    FlowShortKey key = flow_short_key(memcpy(padded, text, length), length);
    FlowShortPlace *place = &strings->places[flow_short_key_place(key, strings->shift)];
    place += place->key.high != 0;
    if (!place->key.high)
      *place = (FlowShortPlace){key, code};
  }
  return strings;
}
