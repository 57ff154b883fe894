#include "common/expr/place.h"

#include <string.h>

/* How many characters of a long line are shown before the place, and from the place on. */
enum { SHOWN_BEFORE = 60, SHOWN_AFTER = 60 };

static void append_line_number(GString *text, const char *source, const char *place) {
  guint line = 1;
  for (const char *at = source; at < place; at++)
    line += *at == '\n';
  g_string_append_printf(text, "line %u: ", line);
}

/* Tabs and the like become spaces, so that each character takes one column. */
static void append_flattened(GString *text, const char *from, const char *to) {
  for (const char *at = from; at < to; at++)
    g_string_append_c(text, g_ascii_iscntrl(*at) ? ' ' : *at);
}

static char *mark_place(const char *source, gsize begin, gsize end) {
  const char *place = source + begin;
  const char *from = place;
  const char *to = place;
  for (guint i = 0; i < SHOWN_BEFORE && from > source && from[-1] != '\n'; i++)
    from = g_utf8_prev_char(from);
  for (guint i = 0; i < SHOWN_AFTER && *to && *to != '\n'; i++)
    to = g_utf8_next_char(to);

  GString *text = g_string_new("  ");
  if (strchr(source, '\n'))
    append_line_number(text, source, place);
  if (from > source && from[-1] != '\n')
    g_string_append(text, "...");
  append_flattened(text, from, place);
  int indent = (int)g_utf8_strlen(text->str, -1);
  append_flattened(text, place, to);
  g_string_append_printf(text, "%s\n%*s^", *to && *to != '\n' ? "..." : "", indent, "");
  for (glong marked = g_utf8_strlen(place, MIN(source + end, to) - place); marked > 1; marked--)
    g_string_append_c(text, '^');
  return g_string_free(text, FALSE);
}

gboolean flow_fail_at(const char *source, gsize begin, gsize end, GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *marked = mark_place(source, begin, end);
  return flow_fail(error, FLOW_ERROR_EXPRESSION, "%s\n%s", message, marked);
}
