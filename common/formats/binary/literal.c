#include "common/formats/binary/literal.h"

#include <errno.h>
#include <string.h>

enum { MOST_DEPTH = 32 };

static gboolean accept(const char **cursor, const char *word) {
  *cursor += strspn(*cursor, " \t\r\n");
  gboolean is_there = strncmp(*cursor, word, strlen(word)) == 0;
  *cursor += is_there ? strlen(word) : 0;
  return is_there;
}

/* What follows a backslash; 0 if it is no escape that Python's repr() writes. */
static gunichar read_escape(const char **cursor) {
  char letter = *(*cursor)++;
  guint digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  gunichar character = 0;
  for (guint i = 0; i < digits; i++) {
    if (!g_ascii_isxdigit(**cursor))
      return 0;
    character = character << 4 | (gunichar)g_ascii_xdigit_value(*(*cursor)++);
  }
  switch (letter) {
  case 'n': return '\n';
  case 'r': return '\r';
  case 't': return '\t';
  case '\\':
  case '\'':
  case '"': return (gunichar)letter;
  default: return g_unichar_validate(character) ? character : 0;
  }
}

static char *read_string(const char **cursor) {
  accept(cursor, "u");
  if (!accept(cursor, "'") && !accept(cursor, "\""))
    return NULL;
  char quote = (*cursor)[-1];
  g_autoptr(GString) text = g_string_new(NULL);
  while (**cursor != quote) {
    gunichar character = g_utf8_get_char(*cursor);
    *cursor = g_utf8_next_char(*cursor);
    if (character == '\\')
      character = read_escape(cursor);
    if (!character)
      return NULL;
    g_string_append_unichar(text, character);
  }
  ++*cursor;
  return g_string_free(g_steal_pointer(&text), FALSE);
}

static GVariant *read_number(const char **cursor) {
  char *end = NULL;
  errno = 0;
  gint64 number = g_ascii_strtoll(*cursor, &end, 10);
  *cursor = end + (*end == 'L'); /* as Python 2 wrote */
  return errno == 0 ? g_variant_new_int64(number) : NULL;
}

static GVariant *read_value(const char **cursor, guint depth);

static GVariant *read_members(const char **cursor, const char *closer, guint depth) {
  gboolean has_keys = *closer == '}';
  g_auto(GVariantBuilder) members = G_VARIANT_BUILDER_INIT(has_keys ? G_VARIANT_TYPE_VARDICT : G_VARIANT_TYPE("av"));
  for (gboolean may_go_on = TRUE; !accept(cursor, closer); may_go_on = accept(cursor, ",")) {
    g_autofree char *key = has_keys ? read_string(cursor) : NULL;
    if (!may_go_on || (has_keys && !(key && accept(cursor, ":"))))
      return NULL;
    GVariant *value = read_value(cursor, depth + 1);
    if (!value)
      return NULL;
    if (has_keys)
      g_variant_builder_add(&members, "{sv}", key, value);
    else
      g_variant_builder_add(&members, "v", value);
  }
  return g_variant_builder_end(&members);
}

/* A floating reference. After NULL the cursor may be anywhere, even past the end. */
static GVariant *read_value(const char **cursor, guint depth) {
  if (depth > MOST_DEPTH)
    return NULL;
  const char *closer = accept(cursor, "(") ? ")" : accept(cursor, "[") ? "]" : accept(cursor, "{") ? "}" : NULL;
  if (closer)
    return read_members(cursor, closer, depth);
  gboolean is_true = accept(cursor, "True");
  if (is_true || accept(cursor, "False"))
    return g_variant_new_boolean(is_true);
  if (g_ascii_isdigit(**cursor))
    return read_number(cursor);
  char *text = read_string(cursor);
  return text ? g_variant_new_take_string(text) : NULL;
}

GVariant *flow_literal_parse(const char *text) {
  GVariant *floating = read_value(&text, 0);
  g_autoptr(GVariant) value = floating ? g_variant_ref_sink(floating) : NULL;
  return value && accept(&text, "") && !*text ? g_steal_pointer(&value) : NULL;
}

void flow_literal_append_string(GString *output, const char *text) {
  g_string_append_c(output, '\'');
  for (; *text; text = g_utf8_next_char(text)) {
    if (*text == '\'' || *text == '\\')
      g_string_append_c(output, '\\');
    if (g_ascii_isprint(*text))
      g_string_append_c(output, *text);
    else
      g_string_append_printf(output, "\\U%08x", g_utf8_get_char(text));
  }
  g_string_append_c(output, '\'');
}
