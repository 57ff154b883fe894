#include "common/types/suggest.h"

#include <string.h>

/* Longer names are compared by their beginnings. */
enum { MOST_CHARACTERS = 64 };

typedef struct {
  gunichar characters[MOST_CHARACTERS];
  guint length;
} Word;

static Word word_in_lower_case(const char *name) {
  g_autofree char *valid = g_utf8_make_valid(name, -1);
  Word word = {0};
  for (const char *at = valid; *at && word.length < MOST_CHARACTERS; at = g_utf8_next_char(at))
    word.characters[word.length++] = g_unichar_tolower(g_utf8_get_char(at));
  return word;
}

/* How many insertions, deletions, replacements and swaps of neighbours turn one word into the other. */
static guint edit_distance(const Word *a, const Word *b) {
  guint cost[MOST_CHARACTERS + 1][MOST_CHARACTERS + 1];
  for (guint i = 0; i <= a->length; i++) {
    for (guint j = 0; j <= b->length; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      guint replaced = cost[i - 1][j - 1] + (a->characters[i - 1] != b->characters[j - 1]);
      guint shifted = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
      cost[i][j] = MIN(replaced, shifted);
      if (i > 1 && j > 1 && a->characters[i - 1] == b->characters[j - 2] &&
          a->characters[i - 2] == b->characters[j - 1])
        cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a->length][b->length];
}

/* As `fare` begins `Fare (USD)`, and `pow` begins `power`. */
static gboolean one_begins_other(const Word *a, const Word *b) {
  guint shared = MIN(a->length, b->length);
  return shared >= 3 && memcmp(a->characters, b->characters, shared * sizeof(gunichar)) == 0;
}

const char *flow_suggest(const char *wrong, const char *const *names, gsize n_names) {
  Word typed = word_in_lower_case(wrong);
  const char *nearest = NULL;
  guint least = G_MAXUINT;
  for (gsize i = 0; i < n_names; i++) {
    Word known = word_in_lower_case(names[i]);
    guint distance = edit_distance(&typed, &known);
    gboolean helps = 2 * distance <= typed.length || one_begins_other(&typed, &known);
    if (known.length > 0 && helps && distance < least) {
      nearest = names[i];
      least = distance;
    }
  }
  return nearest;
}
