#include "common/formats/csv/csv.h"
#include "common/formats/csv/fits.h"
#include "common/formats/csv/settings.h"
#include "common/formats/text/line-writer.h"

#include <string.h>

typedef struct {
  FlowLineWriter base;
  char separator;
  gboolean has_header, guards_formulas;
} CsvWriter;

/* Whatever a reader could take for something else is quoted: a null, padding, or a separator of its own choice. */
static gboolean needs_quotes(const char *text, gsize length, char separator, gboolean fears_any_separator) {
  if (length == 0 || flow_notation_is_space(text[0]) || flow_notation_is_space(text[length - 1]))
    return TRUE;
  for (gsize i = 0; i < length; i++) {
    char byte = text[i];
    if (byte == separator || byte == '"' || ((guchar)byte < ' ' && byte != '\t') ||
        (fears_any_separator && (byte == ',' || byte == ';' || byte == '|' || byte == '\t')))
      return TRUE;
  }
  return flow_notation_missing(text, length) == FLOW_MISSING_WORD;
}

/* Some spreadsheets look past spaces, and some take the full-width forms. */
static gboolean may_be_formula(const char *text, gsize length) {
  static const char *const openings[] = {"=", "+", "-", "@", "\t", "\r", "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  gsize at = 0;
  while (at < length && text[at] == ' ')
    at++;
  for (gsize i = 0; i < G_N_ELEMENTS(openings); i++)
    if (length - at >= strlen(openings[i]) && memcmp(text + at, openings[i], strlen(openings[i])) == 0)
      return TRUE;
  return FALSE;
}

static void append_quoted(GString *output, const char *opening, const char *text, gsize length) {
  g_string_append(output, opening);
  for (gsize i = 0; i < length; i++) {
    if (text[i] == '"')
      g_string_append_c(output, '"');
    g_string_append_c(output, text[i]);
  }
  g_string_append_c(output, '"');
}

static void append_text(const CsvWriter *self, GString *output, const char *text, gsize length, gboolean is_quoted) {
  if (self->guards_formulas && may_be_formula(text, length))
    append_quoted(output, "\"'", text, length);
  else if (is_quoted)
    append_quoted(output, "\"", text, length);
  else
    g_string_append_len(output, text, (gssize)length);
}

static void append_header(const FlowLineWriter *writer, const FlowSchema *schema, GString *output) {
  const CsvWriter *self = (const CsvWriter *)writer;
  for (guint i = 0; self->has_header && i < schema->n_fields; i++) {
    const char *name = schema->fields[i].name;
    gsize length = strlen(name);
    /* The line must not pass for data, a comment, a byte order mark, or another format. */
    gboolean misleads =
        flow_fits_of_text(name, length, FALSE, FALSE) & FLOW_FITS_READINGS ||
        (i == 0 && (strchr("#{[", name[0]) || g_str_has_prefix(name, "\uFEFF") || g_str_has_prefix(name, "ARROW1") ||
                    g_str_has_prefix(name, "BZh") || g_ascii_strncasecmp(name, "sep=", strlen("sep=")) == 0));
    append_text(self, output, name, length, misleads || needs_quotes(name, length, self->separator, TRUE));
    g_string_append_c(output, i + 1 < schema->n_fields ? self->separator : '\n');
  }
}

static void append_row(const FlowLineWriter *writer, const FlowColumn *columns, gint64 row, GString *output) {
  const CsvWriter *self = (const CsvWriter *)writer;
  const FlowSchema *schema = writer->schema;
  for (guint i = 0; i < schema->n_fields; i++) {
    FlowType type = schema->fields[i].type;
    char room[FLOW_TEXT_CAPACITY];
    gsize length = 0;
    const char *text = flow_cells_text(&columns[i], type, row, room, &length);
    if (text && type == FLOW_TYPE_STRING)
      append_text(self, output, text, length, needs_quotes(text, length, self->separator, schema->n_fields == 1));
    else if (text && memchr(text, self->separator, length))
      append_quoted(output, "\"", text, length);
    else if (text)
      g_string_append_len(output, text, (gssize)length);
    g_string_append_c(output, i + 1 < schema->n_fields ? self->separator : '\n');
  }
}

FlowWriter *flow_csv_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                GError **error) {
  FlowCsvSettings settings;
  gboolean is_good = flow_csv_settings_init(&settings, format, options, error);
  flow_csv_settings_clear(&settings);
  if (!is_good)
    return NULL;
  CsvWriter *self = g_new(CsvWriter, 1);
  flow_line_writer_init(&self->base, format, options, target);
  self->base.append_header = append_header;
  self->base.append_row = append_row;
  self->separator = (char)(settings.separator ? settings.separator : settings.usual_separator);
  self->has_header = options->header != FLOW_NO;
  self->guards_formulas = options->guard_formulas == FLOW_YES;
  return &self->base.base;
}
