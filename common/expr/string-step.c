#include "common/expr/string-step.h"

#include "common/expr/operations.h"
#include "common/types/text.h"

#include <string.h>

FlowType flow_string_step_type(const FlowStringStep *step) {
  switch (step->op) {
  case FLOW_STRING_PARSE: return step->parsed;
  case FLOW_STRING_COMPARE: return FLOW_TYPE_I8;
  case FLOW_STRING_PARSES:
  case FLOW_STRING_CONTAINS:
  case FLOW_STRING_STARTS_WITH: return FLOW_TYPE_BOOL;
  default: return FLOW_TYPE_U32;
  }
}

/* Takes one character from the front. A byte that is not part of one is taken alone, and gives 0. */
static gunichar take_character(FlowText *text) {
  gunichar character = (guchar)*text->bytes;
  if (character >= 0x80)
    character = g_utf8_get_char_validated(text->bytes, (gssize)text->length);
  gboolean is_valid = character <= 0x10FFFF;
  gsize size = is_valid ? g_utf8_skip[(guchar)*text->bytes] : 1;
  *text = (FlowText){text->bytes + size, text->length - size};
  return is_valid ? character : 0;
}

static guint64 count_characters(FlowText text) {
  guint64 count = 0;
  for (; text.length > 0; count++)
    take_character(&text);
  return count;
}

/* Character by character, since GLib's functions on whole strings follow the locale. */
void flow_string_change_case(FlowStringOp op, FlowText subject, GString *result) {
  g_string_truncate(result, 0);
  while (subject.length > 0) {
    char first = *subject.bytes;
    gunichar character = take_character(&subject);
    if (character >= 0x80)
      g_string_append_unichar(result,
                              op == FLOW_STRING_LOWER ? g_unichar_tolower(character) : g_unichar_toupper(character));
    else
      g_string_append_c(result, op == FLOW_STRING_LOWER ? g_ascii_tolower(first) : g_ascii_toupper(first));
  }
}

static FlowText trim(FlowText text) {
  while (text.length > 0 && g_ascii_isspace(*text.bytes))
    text = (FlowText){text.bytes + 1, text.length - 1};
  while (text.length > 0 && g_ascii_isspace(text.bytes[text.length - 1]))
    text.length--;
  return text;
}

/* Text that spells a number becomes an integer as the number would: truncated and saturated. */
static gboolean parse(FlowType type, FlowText text, FlowScalar *value) {
  text = trim(text);
  if (flow_text_parse(type, text.bytes, text.length, value))
    return TRUE;
  FlowScalar number = {0};
  if (!flow_type_is_integer(type) || !flow_text_parse(FLOW_TYPE_F64, text.bytes, text.length, &number))
    return FALSE;
  *value = flow_op_compute_cast(type, FLOW_TYPE_F64, number);
  return !isnan(number.f64);
}

static gint64 compare(FlowText a, FlowText b) {
  int order = memcmp(a.bytes, b.bytes, MIN(a.length, b.length));
  return order != 0 ? (order > 0) - (order < 0) : (a.length > b.length) - (a.length < b.length);
}

FlowScalar flow_string_step_compute(const FlowStringStep *step, FlowText subject, FlowText other) {
  FlowScalar value = {0};
  switch (step->op) {
  case FLOW_STRING_LENGTH: return (FlowScalar){.u = count_characters(subject)};
  case FLOW_STRING_PARSE: return parse(step->parsed, subject, &value) ? value : (FlowScalar){0};
  case FLOW_STRING_PARSES: return (FlowScalar){.u = parse(step->parsed, subject, &value)};
  case FLOW_STRING_COMPARE: return (FlowScalar){.i = compare(subject, other)};
  case FLOW_STRING_CONTAINS:
    return (FlowScalar){.u = memmem(subject.bytes, subject.length, other.bytes, other.length) != NULL};
  case FLOW_STRING_STARTS_WITH:
    return (FlowScalar){.u = subject.length >= other.length && memcmp(subject.bytes, other.bytes, other.length) == 0};
  default: g_assert_not_reached();
  }
}
