/* Packs rows into records, for npy after a header.
 *
 * That header needs the number of rows, and the length of each column's longest string. If there are strings, or if
 * the target cannot go back to its start, the rows wait in a temporary file until both are known. */
#include "common/formats/binary/binary.h"
#include "common/formats/binary/convert.h"
#include "common/formats/binary/npy-header.h"
#include "common/formats/cells.h"
#include "common/formats/escape.h"
#include "common/formats/spool.h"
#include "common/types/error.h"

#include <math.h>
#include <string.h>

enum { PIECE_BYTES = 4 << 20 };

typedef struct {
  FlowWriter base;
  const FlowFormat *format;
  const FlowHost *host;
  FlowTarget *target;
  FlowSchema *schema;
  FlowBinaryLayout *layout; /* in which strings take no room */
  guint32 *widths;          /* for each column: a string column's most characters, else 0 */
  gboolean has_strings, is_spooling;
  FlowSpool spool;
  GString *bytes;
  gint64 rows;
} BinaryWriter;

/* In the spool, this opens each piece. Its records follow, and then its strings, row by row, each after its length. */
typedef struct {
  gint64 rows;
  gsize size;
} PieceHeading;

static gboolean is_npy(const BinaryWriter *self) {
  return self->format->magic != NULL;
}

static gboolean fail_column(const BinaryWriter *self, guint index, const char *problem, GError **error) {
  const char *name = self->schema->fields[index].name;
  g_autofree char *shown = flow_escape_quote(name, strlen(name));
  return flow_fail(error, FLOW_ERROR_DATA, "Column %s cannot be written as %s: %s.", shown, self->format->title,
                   problem);
}

static gboolean set_schema(FlowWriter *writer, FlowSchema *schema, GError **error) {
  BinaryWriter *self = (BinaryWriter *)writer;
  if (self->schema)
    return flow_writer_check_same_columns(self->format, self->schema, schema, error);
  self->schema = flow_schema_ref(schema);
  self->widths = g_new0(guint32, schema->n_fields);
  self->layout = flow_binary_layout_new_packed(schema, self->widths);
  for (guint i = 0; i < schema->n_fields; i++) {
    self->widths[i] = schema->fields[i].type == FLOW_TYPE_STRING;
    self->has_strings |= self->widths[i] > 0;
    if (self->widths[i] && !is_npy(self))
      return fail_column(self, i, "it holds strings. Leave it out with flowmap's keep, or write npy", error);
    if (!*schema->fields[i].name && is_npy(self))
      return fail_column(self, i, "it has no name", error);
  }
  return schema->n_fields > 0 ||
         flow_fail(error, FLOW_ERROR_DATA, "A table with no columns cannot be written as %s.", self->format->title);
}

static gboolean send_header(BinaryWriter *self, const FlowBinaryLayout *layout, gint64 rows, GError **error) {
  g_autoptr(GString) header = flow_npy_header_format(layout, rows);
  return flow_target_send(self->target, header, error);
}

static gboolean check_nulls(const BinaryWriter *self, const FlowColumn *columns, gint64 rows, GError **error) {
  gint64 first_null = rows;
  guint index = 0;
  for (guint i = 0; i < self->schema->n_fields; i++) {
    FlowType type = self->schema->fields[i].type;
    if (!columns[i].validity || flow_type_is_float(type) || type == FLOW_TYPE_TIMESTAMP)
      continue;
    for (gint64 row = 0; row < first_null; row++) {
      if (!flow_column_is_valid(&columns[i], row)) {
        first_null = row;
        index = i;
      }
    }
  }
  if (first_null == rows)
    return TRUE;
  g_autofree char *problem =
      g_strdup_printf("row %" G_GINT64_FORMAT " is null, and %s has no value for that. Give it one with coalesce()",
                      self->rows + first_null, flow_type_name(self->schema->fields[index].type));
  return fail_column(self, index, problem, error);
}

typedef struct {
  const FlowBinaryLayout *layout;
  const FlowColumn *columns;
  gint64 first, rows, task_rows;
  guint8 *records;
} Packing;

static FlowScalar stand_in_for_null(FlowType type) {
  return type == FLOW_TYPE_F32   ? (FlowScalar){.f32 = NAN}
         : type == FLOW_TYPE_F64 ? (FlowScalar){.f64 = NAN}
                                 : (FlowScalar){.i = FLOW_NAT};
}

static void pack_rows(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Packing *packing = data;
  gsize stride = packing->layout->item_size;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gint64 done = task * packing->task_rows;
    gint64 first = packing->first + done;
    gint64 rows = MIN(packing->task_rows, packing->rows - done);
    for (guint i = 0; i < packing->layout->fields->len; i++) {
      const FlowBinaryField *field = flow_binary_field(packing->layout, i);
      const FlowColumn *column = &packing->columns[i];
      guint8 *target = packing->records + done * stride + field->offset;
      flow_binary_copy(target, stride, flow_column_address(column, first), column->stride, field->size, rows);
      for (gint64 row = 0; column->validity && row < rows; row++)
        if (!flow_column_is_valid(column, first + row))
          flow_scalar_store(field->type, target + row * stride, stand_in_for_null(field->type));
    }
  }
}

static void append_records(BinaryWriter *self, const FlowColumn *columns, gint64 first, gint64 rows) {
  gsize start = self->bytes->len;
  gsize size = rows * self->layout->item_size;
  g_string_set_size(self->bytes, start + size);
  Packing packing = {self->layout,
                     columns,
                     first,
                     rows,
                     (gint64)(self->host->grain / (self->layout->item_size + 1)) + 1,
                     (guint8 *)self->bytes->str + start};
  self->host->run(pack_rows, &packing, (guint)((rows + packing.task_rows - 1) / packing.task_rows), 0.2 * (double)size);
}

/* Takes the strings of up to `*rows` rows, and fewer if they are long. */
static gboolean collect_strings(BinaryWriter *self, const FlowColumn *columns, gint64 first, gint64 *rows,
                                GString *strings, GError **error) {
  gint64 row = 0;
  for (; row < *rows && strings->len < PIECE_BYTES; row++) {
    for (guint i = 0; i < self->schema->n_fields; i++) {
      if (!self->widths[i])
        continue;
      gsize length = 0;
      const char *text = flow_cells_text(&columns[i], FLOW_TYPE_STRING, first + row, NULL, &length);
      if (length > 0 && text[length - 1] == '\0')
        return fail_column(self, i, "a string ends in a NUL, which NumPy takes for padding", error);
      guint32 width = 0;
      for (const char *next = text; next < text + length; next = g_utf8_next_char(next))
        width++;
      self->widths[i] = MAX(self->widths[i], width);
      g_string_append_len(strings, (const char *)&length, sizeof length);
      g_string_append_len(strings, text, (gssize)length);
    }
  }
  *rows = row;
  return TRUE;
}

/* May lessen `*rows`. */
static gboolean spool_piece(BinaryWriter *self, const FlowColumn *columns, gint64 first, gint64 *rows, GError **error) {
  g_autoptr(GString) strings = g_string_new(NULL);
  if (self->has_strings && !collect_strings(self, columns, first, rows, strings, error))
    return FALSE;
  PieceHeading heading = {*rows, *rows * self->layout->item_size + strings->len};
  g_string_append_len(g_string_truncate(self->bytes, 0), (const char *)&heading, sizeof heading);
  append_records(self, columns, first, *rows);
  g_string_append_len(self->bytes, strings->str, (gssize)strings->len);
  return flow_spool_append(&self->spool, self->bytes->str, self->bytes->len, error);
}

/* Whether the columns are views of records of this very layout, as a lone dense column is. */
static gboolean is_packed(const FlowBinaryLayout *layout, const FlowColumn *columns) {
  for (guint i = 0; i < layout->fields->len; i++)
    if (columns[i].validity || columns[i].values != columns[0].values ||
        columns[i].stride != (gint64)layout->item_size ||
        columns[i].offset != columns[0].offset + (gint64)flow_binary_field(layout, i)->offset)
      return FALSE;
  return TRUE;
}

static gboolean send_piece(BinaryWriter *self, const FlowColumn *columns, gint64 first, gint64 rows, GError **error) {
  if (is_packed(self->layout, columns))
    return flow_target_write(self->target, flow_column_address(columns, first), rows * self->layout->item_size, error);
  append_records(self, columns, first, rows);
  return flow_target_send(self->target, self->bytes, error);
}

static gboolean write_batch(FlowWriter *writer, const FlowBatch *batch, GError **error) {
  BinaryWriter *self = (BinaryWriter *)writer;
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  if (!check_nulls(self, columns, batch->view.rows, error))
    return FALSE;
  if (is_npy(self) && self->rows == 0) {
    self->is_spooling = self->has_strings || !flow_target_can_rewrite(self->target);
    /* A file that is never finished promises too many rows, so that no reader takes it for whole. */
    if (!self->is_spooling && !send_header(self, self->layout, G_MAXINT64, error))
      return FALSE;
  }
  for (gint64 first = 0, rows = 0; first < batch->view.rows; first += rows) {
    rows = MIN(batch->view.rows - first, (gint64)(PIECE_BYTES / (self->layout->item_size + 1)) + 1);
    if (self->is_spooling ? !spool_piece(self, columns, first, &rows, error)
                          : !send_piece(self, columns, first, rows, error))
      return FALSE;
  }
  self->rows += batch->view.rows;
  return TRUE;
}

/* Returns the next string. */
static const char *expand_string(const char *string, char *target, gsize size) {
  gsize length = 0;
  memcpy(&length, string, sizeof length);
  const char *end = string + sizeof length + length;
  memset(target, 0, size);
  for (const char *next = end - length; next < end; next = g_utf8_next_char(next), target += sizeof(gunichar))
    memcpy(target, &(gunichar){g_utf8_get_char(next)}, sizeof(gunichar));
  return end;
}

static gboolean send_with_strings(BinaryWriter *self, const FlowBinaryLayout *layout, const char *piece, gint64 rows,
                                  GError **error) {
  const char *string = piece + rows * self->layout->item_size;
  for (gint64 row = 0; row < rows; row++) {
    gsize start = self->bytes->len;
    char *record = g_string_set_size(self->bytes, start + layout->item_size)->str + start;
    for (guint i = 0; i < layout->fields->len; i++) {
      const FlowBinaryField *field = flow_binary_field(layout, i);
      if (field->type == FLOW_TYPE_STRING) {
        string = expand_string(string, record + field->offset, field->size);
      } else {
        memcpy(record + field->offset, piece, field->size);
        piece += field->size;
      }
    }
    if (self->bytes->len >= PIECE_BYTES && !flow_target_send(self->target, self->bytes, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean send_spool(BinaryWriter *self, const FlowBinaryLayout *layout, GError **error) {
  FlowFile *file = self->spool.file;
  PieceHeading heading = {0};
  g_string_truncate(self->bytes, 0);
  for (guint64 offset = 0; offset < flow_spool_size(&self->spool); offset += sizeof heading + heading.size) {
    if (!file->read(file, offset, (guint8 *)&heading, sizeof heading, error))
      return FALSE;
    g_autofree char *piece = g_malloc(heading.size);
    if (!file->read(file, offset + sizeof heading, (guint8 *)piece, heading.size, error) ||
        !(self->has_strings ? send_with_strings(self, layout, piece, heading.rows, error)
                            : flow_target_write(self->target, piece, heading.size, error)))
      return FALSE;
  }
  return flow_target_send(self->target, self->bytes, error);
}

static void equalise_widths(BinaryWriter *self) {
  for (guint i = 1; i < self->schema->n_fields; i++)
    self->widths[0] = MAX(self->widths[0], self->widths[i]);
  for (guint i = 1; i < self->schema->n_fields; i++)
    self->widths[i] = self->widths[0];
}

static gboolean finish_npy(FlowWriter *writer, GError **error) {
  BinaryWriter *self = (BinaryWriter *)writer;
  if (!self->schema)
    return flow_fail(error, FLOW_ERROR_DATA, "The stream ended before its columns were known, and npy needs them.");
  if (self->rows > 0 && !self->is_spooling) {
    g_autoptr(GString) header = flow_npy_header_format(self->layout, self->rows);
    return self->target->rewrite(self->target, header->str, header->len, error);
  }
  if (flow_npy_is_matrix(self->layout))
    equalise_widths(self);
  g_autoptr(FlowBinaryLayout) layout = flow_binary_layout_new_packed(self->schema, self->widths);
  return send_header(self, layout, self->rows, error) && send_spool(self, layout, error);
}

static void free_writer(FlowWriter *writer) {
  BinaryWriter *self = (BinaryWriter *)writer;
  g_clear_pointer(&self->schema, flow_schema_unref);
  g_clear_pointer(&self->layout, flow_binary_layout_free);
  g_free(self->widths);
  flow_spool_clear(&self->spool);
  g_string_free(self->bytes, TRUE);
  g_free(self);
}

FlowWriter *flow_binary_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                   G_GNUC_UNUSED GError **error) {
  BinaryWriter *self = g_new(BinaryWriter, 1);
  *self = (BinaryWriter){{set_schema, write_batch, format->magic ? finish_npy : NULL, free_writer},
                         format,
                         &options->host,
                         target,
                         .bytes = g_string_new(NULL)};
  return &self->base;
}
