#include "common/formats/aligned.h"

#include "common/formats/cells.h"
#include "common/formats/escape.h"

#include <string.h>

enum {
  GAP = 2,
  MOST_WIDTH = 80, /* a wider value is printed whole, but the other rows are not padded to match */
};

typedef struct {
  FlowWriter base;
  FlowTarget *target;
  GString *text; /* not written yet */
  FlowSchema *schema;
  gsize *widths;
  gboolean owes_header;
  GString *cell; /* the one being measured or placed */
} AlignedWriter;

/* These put some text in `cell`, and return its width. */
static gsize load_text(AlignedWriter *self, const char *text, gsize length) {
  return flow_escape_append(g_string_truncate(self->cell, 0), text, length);
}

static gsize load_name(AlignedWriter *self, guint index) {
  return load_text(self, self->schema->fields[index].name, strlen(self->schema->fields[index].name));
}

static gsize load_value(AlignedWriter *self, const FlowColumn *columns, guint index, gint64 row) {
  char room[FLOW_TEXT_CAPACITY];
  gsize length = 0;
  const char *text = flow_cells_text(&columns[index], self->schema->fields[index].type, row, room, &length);
  return text ? load_text(self, text, length) : load_text(self, "null", strlen("null"));
}

static void widen(AlignedWriter *self, guint index, gsize width) {
  self->widths[index] = MAX(self->widths[index], MIN(width, MOST_WIDTH));
}

static void append_spaces(GString *output, gsize count) {
  gsize start = output->len;
  memset(g_string_set_size(output, start + count)->str + start, ' ', count);
}

/* Numbers are aligned on the right, and all else on the left. */
static void place_cell(const AlignedWriter *self, guint index, gsize width, GString *output) {
  FlowType type = self->schema->fields[index].type;
  gsize padding = self->widths[index] - MIN(width, self->widths[index]);
  gsize before = flow_type_is_integer(type) || flow_type_is_float(type) ? padding : 0;
  append_spaces(output, before);
  g_string_append_len(output, self->cell->str, (gssize)self->cell->len);
  if (index + 1 < self->schema->n_fields)
    append_spaces(output, padding - before + GAP);
  else
    g_string_append_c(output, '\n');
}

static void pay_header(AlignedWriter *self, GString *output) {
  for (guint i = 0; self->owes_header && i < self->schema->n_fields; i++)
    place_cell(self, i, load_name(self, i), output);
  self->owes_header = FALSE;
}

static gboolean set_schema(FlowWriter *writer, FlowSchema *schema, GError **error) {
  AlignedWriter *self = (AlignedWriter *)writer;
  if (self->schema) {
    pay_header(self, self->text);
    g_string_append_c(self->text, '\n');
    flow_schema_unref(self->schema);
  }
  self->schema = flow_schema_ref(schema);
  self->widths = g_renew(gsize, self->widths, schema->n_fields);
  for (guint i = 0; i < schema->n_fields; i++)
    self->widths[i] = load_name(self, i);
  self->owes_header = TRUE;
  return flow_target_send(self->target, self->text, error);
}

static void append_rows(AlignedWriter *self, const FlowColumn *columns, gint64 first, gint64 rows, GString *output) {
  for (guint i = 0; i < self->schema->n_fields; i++)
    for (gint64 row = first; row < first + rows; row++)
      widen(self, i, load_value(self, columns, i, row));
  pay_header(self, output);
  for (gint64 row = first; row < first + rows; row++)
    for (guint i = 0; i < self->schema->n_fields; i++)
      place_cell(self, i, load_value(self, columns, i, row), output);
}

static gboolean write_rows(FlowWriter *writer, const FlowBatch *batch, GError **error) {
  AlignedWriter *self = (AlignedWriter *)writer;
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  for (gint64 first = 0, rows = 0; first < batch->view.rows; first += rows) {
    rows = flow_writer_piece_rows(batch, first);
    append_rows(self, columns, first, rows, self->text);
    if (!flow_target_send(self->target, self->text, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean finish(FlowWriter *writer, GError **error) {
  AlignedWriter *self = (AlignedWriter *)writer;
  pay_header(self, self->text);
  return flow_target_send(self->target, self->text, error);
}

static void free_writer(FlowWriter *writer) {
  AlignedWriter *self = (AlignedWriter *)writer;
  g_clear_pointer(&self->schema, flow_schema_unref);
  g_free(self->widths);
  g_string_free(self->cell, TRUE);
  g_string_free(self->text, TRUE);
  g_free(self);
}

static FlowWriter *writer_new(G_GNUC_UNUSED const FlowFormat *format, G_GNUC_UNUSED const FlowFormatOptions *options,
                              FlowTarget *target, G_GNUC_UNUSED GError **error) {
  AlignedWriter *self = g_new(AlignedWriter, 1);
  *self = (AlignedWriter){
      {set_schema, write_rows, finish, free_writer}, target, g_string_new(NULL), .cell = g_string_new(NULL)};
  return &self->base;
}

static const FlowCodec codec = {.writer_new = writer_new};

const FlowFormat flow_aligned_format = {.title = "a printed table", .codec = &codec};
