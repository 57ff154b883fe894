#include "common/formats/text/notation.h"

#include <string.h>

enum { GROUP = 3, INDIAN_GROUP = 2 };

typedef struct {
  const char *at, *end;
  char *plain;
  gsize length;
} Rewriting;

/* The length of `word` if it comes next, else 0. */
static gsize look_for(const Rewriting *self, const char *word) {
  gsize length = 0;
  while (word[length] && self->at + length < self->end && self->at[length] == word[length])
    length++;
  return word[length] ? 0 : length;
}

/* Writes `plain`, unless it is a NUL, if `word` comes next. */
static gboolean replace(Rewriting *self, const char *word, char plain) {
  gsize length = look_for(self, word);
  self->at += length;
  if (length && plain)
    self->plain[self->length++] = plain;
  return length > 0;
}

static gsize copy_digits(Rewriting *self) {
  gsize count = 0;
  for (; self->at < self->end && g_ascii_isdigit(*self->at); count++)
    self->plain[self->length++] = *self->at++;
  return count;
}

static void copy_sign(Rewriting *self) {
  if (!replace(self, "-", '-') && !replace(self, "\u2212", '-'))
    replace(self, "+", '\0');
}

static const char *find_group_mark(const Rewriting *self, char decimal) {
  const char *const marks[] = {decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
  for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
    if (look_for(self, marks[i]))
      return marks[i];
  return NULL;
}

/* After a first group of `first` digits. The last group has three, and those between have all three or all two. */
static gboolean copy_groups(Rewriting *self, gsize first, const char *mark) {
  if (first == 0 || first > GROUP || self->plain[self->length - first] == '0')
    return FALSE;
  gsize inner = 0;
  gsize last = 0;
  while (replace(self, mark, '\0')) {
    if (last && inner && last != inner)
      return FALSE;
    inner = last;
    last = copy_digits(self);
    if (last != GROUP && !(last == INDIAN_GROUP && first <= INDIAN_GROUP && *mark == ','))
      return FALSE;
  }
  return last == GROUP;
}

gsize flow_notation_plain_number(const char *text, gsize length, char decimal, char plain[FLOW_NUMBER_CAPACITY]) {
  Rewriting self = {text, text + length, plain, 0};
  if (length >= FLOW_NUMBER_CAPACITY)
    return 0;
  plain[0] = '\0';
  copy_sign(&self);
  gsize digits = copy_digits(&self);
  /* An ordinal such as 1. says nothing of the decimal mark. */
  if (digits > 0 && self.at + 1 == self.end && *self.at == '.')
    decimal = '.';
  const char *mark = self.at < self.end && *self.at != decimal ? find_group_mark(&self, decimal) : NULL;
  if (mark && !copy_groups(&self, digits, mark))
    return 0;
  if (replace(&self, decimal == '.' ? "." : ",", '.'))
    digits += copy_digits(&self);
  if (digits > 0 && (replace(&self, "e", 'e') || replace(&self, "E", 'e'))) {
    copy_sign(&self);
    digits = copy_digits(&self);
  }
  return digits > 0 && self.at == self.end ? self.length : 0;
}

FlowMissing flow_notation_missing(const char *text, gsize length) {
  enum { LONGEST = 4 };
  static const char words[][LONGEST + 1] = {"NA",  "NULL", "N/A", "NONE", "#N/A", "N.A.",
                                            "#NA", "<NA>", "NAT", "NIL",  "\\N"};
  static const char marks[][LONGEST + 1] = {"-", "--", ".", "?", "\u2013", "\u2014"};
  if (length > LONGEST || text[length - 1] == '\0')
    return FLOW_MISSING_NO;
  guint32 capitals = 0;
  for (gsize i = 0; i < length; i++)
    capitals |= (guint32)((guchar)text[i] - (g_ascii_islower(text[i]) ? 'a' - 'A' : 0)) << 8 * i;
  capitals = GUINT32_TO_LE(capitals);
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    if (memcmp(&capitals, words[i], LONGEST) == 0)
      return FLOW_MISSING_WORD;
  for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
    if (memcmp(&capitals, marks[i], LONGEST) == 0)
      return FLOW_MISSING_MARK;
  return FLOW_MISSING_NO;
}
