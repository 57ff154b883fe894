/* Finds a dictionary's short strings with one comparison and no branch on their length. Keys are mostly short, and the
 * dictionary's own search costs more than all the rest of a row. */
#pragma once

#include "common/batch/dictionary.h"

#include <string.h>

G_BEGIN_DECLS

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { FLOW_SHORT_STRING = 15 };

typedef struct {
  guint64 low, high; /* the bytes, then zeros, and the length in the last byte; all zeros in an empty place */
} FlowShortKey;

typedef struct {
  FlowShortKey key;
  guint32 code;
} FlowShortPlace;

/* It leaves out strings that are empty, start or end in a space, or have a quote or a backslash. So a cell that it
 * finds needs no trimming or unescaping. */
typedef struct {
  guint shift;
  FlowShortPlace places[];
} FlowShortStrings;

/* For g_free(). NULL if the dictionary is too large to gain by it. */
FlowShortStrings *flow_short_strings_new(const FlowDictionary *dictionary);

/* Sixteen bytes of the text must be readable. */
static inline FlowShortKey flow_short_key(const char *text, gsize length) {
  static const guint8 window[2 * sizeof(FlowShortKey)] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                          255, 255, 255, 255, 255, 255, 255, 255};
  FlowShortKey key;
  FlowShortKey mask;
  memcpy(&key, text, sizeof key);
  memcpy(&mask, window + sizeof key - length, sizeof mask);
  return (FlowShortKey){key.low & mask.low, (key.high & mask.high) | (guint64)length << 56};
}

static inline gsize flow_short_key_place(FlowShortKey key, guint shift) {
  guint64 mixed = key.low * 0x9E3779B97F4A7C15U + (key.high ^ key.high >> 32) * 0xC2B2AE3D27D4EB4FU;
  return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93U >> shift;
}

/* Only two places are tried: a string that found both taken was left out. */
static inline gboolean flow_short_strings_find(const FlowShortStrings *strings, const char *text, gsize length,
                                               guint32 *code) {
  if (G_UNLIKELY(length - 1 >= FLOW_SHORT_STRING))
    return FALSE;
  FlowShortKey key = flow_short_key(text, length);
  const FlowShortPlace *place = &strings->places[flow_short_key_place(key, strings->shift)];
  place += ((place->key.low ^ key.low) | (place->key.high ^ key.high)) != 0;
  *code = place->code;
  return ((place->key.low ^ key.low) | (place->key.high ^ key.high)) == 0;
}

G_END_DECLS
