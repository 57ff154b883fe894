/* Whole numbers that are nothing but decimal digits.
 *
 * Use these and not g_ascii_string_to_unsigned(), which goes by errno, and so may refuse a good number when two threads
 * meet in GLib's one-time set-up of its locale. They are inline since the emulator links nothing of the project's. */
#pragma once

#include <glib.h>
#include <string.h>

/* Takes the whole of `length` bytes, or returns FALSE. */
static inline gboolean flow_decimal_parse(const char *text, gsize length, guint64 *number) {
  enum { SAFE_DIGITS = 19 }; /* no number of this many overflows */
  guint64 total = 0;
  for (gsize i = 0; i < length; i++) {
    guint digit = (guchar)text[i] - (guint)'0';
    if (digit > 9 || (G_UNLIKELY(i >= SAFE_DIGITS) && total > (G_MAXUINT64 - digit) / 10))
      return FALSE;
    total = total * 10 + digit;
  }
  *number = total;
  return length > 0;
}

/* Of a whole string. It leaves `*number` alone if it returns FALSE. */
static inline gboolean flow_decimal_parse_within(const char *text, guint64 least, guint64 most, guint64 *number) {
  guint64 value = 0;
  if (!flow_decimal_parse(text, strlen(text), &value) || value < least || value > most)
    return FALSE;
  *number = value;
  return TRUE;
}
