#include "common/formats/json/json.h"
#include "common/formats/text/line-writer.h"

#include <string.h>

typedef struct {
  FlowLineWriter base;
  FlowWriter lines; /* the line writer's own functions */
  const FlowWarner *warner;
  GPtrArray *openings; /* what comes before each column's value */
  gboolean allows_nan, has_warned;
  gint *has_lost_number; /* atomic */
} JsonWriter;

static void append_string(GString *output, const char *text, gsize length) {
  static const char letters[] = {
      ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
  gsize done = 0;
  g_string_append_c(output, '"');
  for (gsize i = 0; i < length; i++) {
    guchar byte = text[i];
    if (G_LIKELY(byte >= ' ' && byte != '"' && byte != '\\'))
      continue;
    g_string_append_len(output, text + done, (gssize)(i - done));
    done = i + 1;
    if (letters[byte])
      g_string_append_c(g_string_append_c(output, '\\'), letters[byte]);
    else
      g_string_append_printf(output, "\\u%04x", byte);
  }
  g_string_append_len(output, text + done, (gssize)(length - done));
  g_string_append_c(output, '"');
}

static void prepare_keys(const FlowLineWriter *writer, const FlowSchema *schema, G_GNUC_UNUSED GString *output) {
  for (guint i = 0; i < schema->n_fields; i++) {
    GString *opening = g_string_new(i == 0 ? "{" : ",");
    append_string(opening, schema->fields[i].name, strlen(schema->fields[i].name));
    g_ptr_array_add(((const JsonWriter *)writer)->openings, g_string_free(g_string_append_c(opening, ':'), FALSE));
  }
}

/* For nan, inf and -inf. */
static const char *spell_non_finite(const JsonWriter *self, const char *text) {
  if (self->allows_nan)
    return text[0] == 'n' ? "NaN" : text[0] == '-' ? "-Infinity" : "Infinity";
  if (!g_atomic_int_get(self->has_lost_number))
    g_atomic_int_set(self->has_lost_number, TRUE);
  return "null";
}

static void append_row(const FlowLineWriter *writer, const FlowColumn *columns, gint64 row, GString *output) {
  const JsonWriter *self = (const JsonWriter *)writer;
  for (guint i = 0; i < writer->schema->n_fields; i++) {
    FlowType type = writer->schema->fields[i].type;
    char room[FLOW_TEXT_CAPACITY];
    gsize length = 0;
    const char *text = flow_cells_text(&columns[i], type, row, room, &length);
    g_string_append(output, self->openings->pdata[i]);
    if (!text)
      g_string_append(output, "null");
    else if (type == FLOW_TYPE_STRING || type == FLOW_TYPE_TIMESTAMP)
      append_string(output, text, length);
    else if (type != FLOW_TYPE_BOOL && !g_ascii_isdigit(text[length - 1]))
      g_string_append(output, spell_non_finite(self, text));
    else
      g_string_append_len(output, text, (gssize)length);
  }
  g_string_append(output, writer->schema->n_fields > 0 ? "}\n" : "{}\n");
}

static gboolean write_rows(FlowWriter *writer, const FlowBatch *batch, GError **error) {
  JsonWriter *self = (JsonWriter *)writer;
  gboolean is_written = self->lines.write(writer, batch, error);
  if (*self->has_lost_number && !self->has_warned)
    flow_warn(self->warner, "JSON has no NaN or infinity, so they are written as null. To write NaN and Infinity, "
                            "which Python, pandas and DuckDB read but strict readers refuse, set allow-nan=true.");
  self->has_warned = *self->has_lost_number;
  return is_written;
}

static void free_writer(FlowWriter *writer) {
  JsonWriter *self = (JsonWriter *)writer;
  g_ptr_array_unref(self->openings);
  g_free(self->has_lost_number);
  self->lines.free(writer);
}

FlowWriter *flow_json_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                 G_GNUC_UNUSED GError **error) {
  JsonWriter *self = g_new(JsonWriter, 1);
  *self = (JsonWriter){.warner = &options->warner,
                       .openings = g_ptr_array_new_with_free_func(g_free),
                       .allows_nan = options->allow_nan == FLOW_YES,
                       .has_lost_number = g_new0(gint, 1)};
  flow_line_writer_init(&self->base, format, options, target);
  self->lines = self->base.base;
  self->base.base.write = write_rows;
  self->base.base.free = free_writer;
  self->base.append_header = prepare_keys;
  self->base.append_row = append_row;
  return &self->base.base;
}
