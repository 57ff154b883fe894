#include "common/formats/escape.h"

#include <string.h>

static gsize append_escaped_byte(GString *output, char byte) {
  gsize before = output->len;
  if (byte == '\n' || byte == '\t' || byte == '\r')
    g_string_append(output, byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\r");
  else
    g_string_append_printf(output, "\\x%02X", (guchar)byte);
  return output->len - before;
}

/* These make a terminal reorder or break the text that follows them. */
static gboolean steers_text(gunichar character) {
  return character == 0x061C || character == 0x200E || character == 0x200F ||
         (character >= 0x2028 && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

gsize flow_escape_append(GString *output, const char *text, gsize length) {
  gsize width = 0;
  for (const char *end = text + length; text < end;) {
    if (g_ascii_isprint(*text)) {
      g_string_append_c(output, *text++);
      width++;
      continue;
    }
    gunichar character = g_utf8_get_char_validated(text, end - text);
    if (!g_unichar_validate(character) || g_unichar_iscntrl(character)) {
      width += append_escaped_byte(output, *text++);
      continue;
    }
    if (steers_text(character)) {
      g_string_append_printf(output, "\\u%04X", character);
      width += strlen("\\u0000");
    } else {
      g_string_append_unichar(output, character);
      width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    text = g_utf8_next_char(text);
  }
  return width;
}

char *flow_escape_quote(const char *text, gsize length) {
  enum { MOST_SHOWN = 60, LONGEST_CHARACTER = 4 };
  gsize shown = MIN(length, MOST_SHOWN);
  /* Do not stop within a character. */
  while (shown < MIN(length, MOST_SHOWN + LONGEST_CHARACTER) && (text[shown] & 0xC0) == 0x80)
    shown++;
  GString *quoted = g_string_new("'");
  flow_escape_append(quoted, text, shown);
  g_string_append(quoted, shown < length ? "...'" : "'");
  return g_string_free(quoted, FALSE);
}
