#include "common/formats/csv-header.h"

#include "common/formats/guess.h"
#include "common/types/error.h"

gboolean flow_csv_find_separator(const FlowFormat *format, const FlowFormatOptions *options, char *separator,
                                 GError **error) {
  const char *text = options->separator;
  if (!text) {
    *separator = format->separator;
    return TRUE;
  }
  if (g_ascii_strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
    text = "\t";
  *separator = text[0];
  /* A letter is most likely what gst-launch-1.0 has left of `\t`. */
  if (strlen(text) != 1 || (guchar)text[0] > 127 || g_ascii_isalnum(text[0]) || strchr("\"\r\n", text[0]))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "separator must be tab, or one ASCII character that is no letter, digit, quote or line end; "
                     "not '%s'.",
                     text);
  return TRUE;
}

GStrv flow_csv_split_names(const char *names, GError **error) {
  g_auto(GStrv) list = g_strsplit(names, ",", -1);
  if (!list[0] || !g_utf8_validate(names, -1, NULL)) {
    flow_fail(error, FLOW_ERROR_SETTING, "names must be a list such as \"id, x\", in UTF-8.");
    return NULL;
  }
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; list[i]; i++) {
    if (!*g_strstrip(list[i])) {
      flow_fail(error, FLOW_ERROR_SETTING, "names gives column %u no name.", i + 1);
      return NULL;
    }
    if (!g_hash_table_add(seen, list[i])) {
      flow_fail(error, FLOW_ERROR_SETTING, "names has '%s' twice.", list[i]);
      return NULL;
    }
  }
  return g_steal_pointer(&list);
}

static gboolean starts_with(const FlowCsvRow *row, const char prefix[2]) {
  return row->size >= 2 && memcmp(row->text, prefix, 2) == 0;
}

const char *flow_csv_detect_encoding(const FlowCsvRow *row, char separator) {
  if (starts_with(row, "\xFF\xFE") || starts_with(row, "\xFE\xFF"))
    return "UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`";
  if (starts_with(row, "\x1F\x8B"))
    return "compressed; unpack it with `gzip -d`";
  for (gsize i = 0; i < row->size; i++)
    if ((guchar)row->text[i] < ' ' && !g_ascii_isspace(row->text[i]) && row->text[i] != separator)
      return "binary, or UTF-16";
  return NULL;
}

const char *flow_csv_detect_separator(const FlowCsvRow *row, char separator) {
  static const struct {
    char byte;
    const char *setting;
  } others[] = {{'\t', "tab"}, {';', "\";\""}, {'|', "\"|\""}, {',', "\",\""}};
  if (row->misquoted < 0 && (row->n_cells > 1 || flow_csv_is_quoted(row, 0)))
    return NULL;
  gboolean is_quoted = FALSE;
  for (gsize at = 0; at < row->size; at++) {
    is_quoted ^= row->text[at] == '"';
    for (gsize i = 0; i < G_N_ELEMENTS(others) && !is_quoted; i++)
      if (row->text[at] == others[i].byte && others[i].byte != separator)
        return others[i].setting;
  }
  return NULL;
}

gboolean flow_csv_looks_like_data(const FlowCsvRow *row, gboolean is_discarded) {
  guint spellings = 0;
  for (guint i = 0; i < row->n_cells; i++)
    spellings |= flow_guess_spelling(row->text + row->cells[i].offset, row->cells[i].length);
  return (spellings & ~(guint)FLOW_SPELLING_TEXT) && (is_discarded || !(spellings & FLOW_SPELLING_TEXT));
}

GStrv flow_csv_copy_cells(const FlowCsvRow *row) {
  GStrv cells = g_new0(char *, row->n_cells + 1);
  for (guint i = 0; i < row->n_cells; i++)
    cells[i] = g_strndup(row->text + row->cells[i].offset, row->cells[i].length);
  return cells;
}

gint flow_csv_find_difference(const FlowCsvRow *row, GStrv cells) {
  for (guint i = 0; i < row->n_cells; i++) {
    FlowCsvCell cell = row->cells[i];
    if (cell.length != strlen(cells[i]) || memcmp(row->text + cell.offset, cells[i], cell.length) != 0)
      return (gint)i;
  }
  return -1;
}

GStrv flow_csv_name_columns(const FlowCsvRow *row, gboolean is_header) {
  GStrv names = g_new0(char *, row->n_cells + 1);
  /* Each name that is taken, with the last suffix that a repeat of it was given. The header's own names come first, so
   * that no made-up name displaces one. */
  g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < row->n_cells && is_header; i++) {
    g_autofree char *name = g_strndup(row->text + row->cells[i].offset, row->cells[i].length);
    if (*name && !g_hash_table_contains(taken, name)) {
      names[i] = g_steal_pointer(&name);
      g_hash_table_insert(taken, names[i], GUINT_TO_POINTER(1));
    }
  }
  for (guint i = 0; i < row->n_cells; i++) {
    if (names[i])
      continue;
    names[i] = is_header && row->cells[i].length ? g_strndup(row->text + row->cells[i].offset, row->cells[i].length)
                                                 : g_strdup_printf("c%u", i);
    gpointer stem = NULL;
    gpointer suffix = NULL;
    g_hash_table_lookup_extended(taken, names[i], &stem, &suffix);
    while (g_hash_table_contains(taken, names[i])) {
      suffix = GUINT_TO_POINTER(GPOINTER_TO_UINT(suffix) + 1);
      g_hash_table_insert(taken, stem, suffix);
      g_free(names[i]);
      names[i] = g_strdup_printf("%s_%u", (char *)stem, GPOINTER_TO_UINT(suffix));
    }
    g_hash_table_insert(taken, names[i], GUINT_TO_POINTER(1));
  }
  return names;
}
