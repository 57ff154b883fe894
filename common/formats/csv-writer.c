#include "common/formats/cells.h"
#include "common/formats/csv-header.h"
#include "common/formats/csv.h"
#include "common/types/error.h"

#include <string.h>

typedef struct {
  FlowWriter base;
  char separator;
  gboolean has_header;
  FlowSchema *schema;
} CsvWriter;

static gboolean needs_quotes(const char *text, gsize length, char separator) {
  for (gsize i = 0; i < length; i++)
    if (text[i] == separator || text[i] == '"' || text[i] == '\n' || text[i] == '\r')
      return TRUE;
  /* That is what tells an empty string from a null. */
  return length == 0;
}

static void append_quoted(GString *output, const char *text, gsize length) {
  g_string_append_c(output, '"');
  for (gsize i = 0; i < length; i++) {
    if (text[i] == '"')
      g_string_append_c(output, '"');
    g_string_append_c(output, text[i]);
  }
  g_string_append_c(output, '"');
}

static void append_cell(GString *output, const char *text, gsize length, gboolean quoted) {
  if (quoted)
    append_quoted(output, text, length);
  else
    g_string_append_len(output, text, (gssize)length);
}

static void append_header(const CsvWriter *self, GString *output) {
  guint n_fields = self->schema->n_fields;
  for (guint i = 0; i < n_fields; i++) {
    const char *name = self->schema->fields[i].name;
    /* A lone name must not pass for a blank line, or for several names with another separator. */
    gboolean misleads = n_fields == 1 && (strpbrk(name, ",;|\t") || name[0] == ' ');
    append_cell(output, name, strlen(name), misleads || needs_quotes(name, strlen(name), self->separator));
    g_string_append_c(output, i + 1 < n_fields ? self->separator : '\n');
  }
}

/* Only the columns matter, not whether they are framed. */
static gboolean check_same_columns(const FlowSchema *old, const FlowSchema *schema, GError **error) {
  g_autofree char *before = flow_schema_to_string(old);
  g_autofree char *after = flow_schema_to_string(schema);
  return strcmp(before, after) == 0 ||
         flow_fail(error, FLOW_ERROR_DATA, "The columns changed from (%s) to (%s), but CSV holds only one table.",
                   before, after);
}

static gboolean set_schema(FlowWriter *writer, FlowSchema *schema, GString *output, GError **error) {
  CsvWriter *self = (CsvWriter *)writer;
  if (self->schema)
    return check_same_columns(self->schema, schema, error);
  self->schema = flow_schema_ref(schema);
  if (self->has_header)
    append_header(self, output);
  return TRUE;
}

static void write_rows(FlowWriter *writer, const FlowBatch *batch, gint64 first, gint64 rows, GString *output) {
  const CsvWriter *self = (const CsvWriter *)writer;
  guint n_fields = batch->schema->n_fields;
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  gboolean may_split_numbers = strchr("+-.:", self->separator) != NULL;
  for (gint64 row = first; row < first + rows; row++) {
    for (guint i = 0; i < n_fields; i++) {
      FlowType type = batch->schema->fields[i].type;
      char room[FLOW_TEXT_CAPACITY];
      gsize length = 0;
      const char *text = flow_cells_text(&columns[i], type, row, room, &length);
      if (text)
        append_cell(output, text, length,
                    (type == FLOW_TYPE_STRING || may_split_numbers) && needs_quotes(text, length, self->separator));
      g_string_append_c(output, i + 1 < n_fields ? self->separator : '\n');
    }
  }
}

static void free_writer(FlowWriter *writer) {
  g_clear_pointer(&((CsvWriter *)writer)->schema, flow_schema_unref);
  g_free(writer);
}

FlowWriter *flow_csv_writer_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  char separator = 0;
  if (!flow_csv_find_separator(format, options, &separator, error))
    return NULL;
  CsvWriter *self = g_new(CsvWriter, 1);
  *self = (CsvWriter){{set_schema, write_rows, NULL, free_writer}, separator, options->header, NULL};
  return &self->base;
}
