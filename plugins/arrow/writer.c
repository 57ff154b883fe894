/* Lays rows out as Arrow's record batches, which the library then writes. */
#include "common/formats/cells.h"
#include "common/types/error.h"
#include "plugins/arrow/sink.h"

#include <string.h>

/* A reader holds a whole record batch at once. */
enum { MOST_ROWS = 1 << 16, MOST_BYTES = 32 << 20, LONGEST_STRING = 1 << 30 };

typedef struct {
  FlowWriter base;
  const FlowFormat *format;
  FlowArrowContainer container;
  FlowTarget *target;
  const FlowHost *host;
  FlowSchema *schema;
  FlowArrowSink *sink;
  FlowArrowBuffers *columns; /* rows that are not written yet */
  gint64 rows;
  gsize row_size, bytes;
} ArrowWriter;

static guint8 *extend(GByteArray *array, gsize size) {
  guint old_size = array->len;
  return g_byte_array_set_size(array, old_size + (guint)size)->data + old_size;
}

/* Makes a bitmap long enough. Its new bits are 0. */
static guint8 *extend_bits(GByteArray *bitmap, gint64 bits) {
  gsize added = (gsize)(bits + 7) / 8 - bitmap->len;
  memset(extend(bitmap, added), 0, added);
  return bitmap->data;
}

static void set_bit(guint8 *bitmap, gint64 bit, gboolean value) {
  bitmap[bit / 8] |= (guint8)(value << bit % 8);
}

static const char *get_string(const FlowColumn *column, gint64 row, gsize *length) {
  *length = 0;
  if (!flow_column_is_valid(column, row))
    return "";
  return flow_dictionary_get(column->dictionary, *(const guint32 *)flow_column_address(column, row), length);
}

/* Some rows of a column, and where they go. */
typedef struct {
  const FlowColumn *column;
  gint64 first, rows;
  FlowArrowBuffers *buffers;
  gint64 place;
} Move;

static void move_validity(const Move *move) {
  guint8 *bitmap = extend_bits(move->buffers->validity, move->place + move->rows);
  gint64 row = 0;
  if (!move->column->validity && move->place % 8 == 0) {
    memset(bitmap + move->place / 8, 0xFF, (gsize)move->rows / 8);
    row = move->rows / 8 * 8;
  }
  for (; row < move->rows; row++) {
    gboolean is_valid = flow_column_is_valid(move->column, move->first + row);
    set_bit(bitmap, move->place + row, is_valid);
    move->buffers->nulls += !is_valid;
  }
}

static void move_bools(const Move *move) {
  guint8 *bitmap = extend_bits(move->buffers->values, move->place + move->rows);
  for (gint64 row = 0; row < move->rows; row++)
    set_bit(bitmap, move->place + row,
            flow_column_is_valid(move->column, move->first + row) &&
                *(const guint8 *)flow_column_address(move->column, move->first + row));
}

static void move_strings(const Move *move) {
  GByteArray *text = move->buffers->text;
  if (move->place == 0)
    memset(extend(move->buffers->values, sizeof(gint32)), 0, sizeof(gint32));
  gint32 *ends = (gint32 *)extend(move->buffers->values, (gsize)move->rows * sizeof(gint32));
  for (gint64 row = 0; row < move->rows; row++) {
    gsize length = 0;
    const char *string = get_string(move->column, move->first + row, &length);
    g_byte_array_append(text, (const guint8 *)string, (guint)length);
    ends[row] = (gint32)text->len;
  }
}

/* What lies under a null is left over from some computation, and would make equal tables differ as files. */
static void move_numbers(const Move *move, gsize size) {
  const FlowColumn *column = move->column;
  guint8 *values = extend(move->buffers->values, (gsize)move->rows * size);
  if (column->stride == (gint64)size)
    memcpy(values, flow_column_address(column, move->first), (gsize)move->rows * size);
  else
    for (gint64 row = 0; row < move->rows; row++)
      memcpy(values + row * size, flow_column_address(column, move->first + row), size);
  for (gint64 row = 0; column->validity && row < move->rows; row++)
    if (!flow_column_is_valid(column, move->first + row))
      memset(values + row * size, 0, size);
}

/* How many of the rows from `first` to `end` go in the present record batch: at least one, or -1. */
static gint64 count_rows(ArrowWriter *self, const FlowColumn *columns, gint64 first, gint64 end, GError **error) {
  g_autofree guint *strings = g_new(guint, self->schema->n_fields);
  guint n_strings = 0;
  for (guint i = 0; i < self->schema->n_fields; i++)
    if (columns[i].dictionary)
      strings[n_strings++] = i;
  gint64 row = first;
  gsize bytes = self->bytes;
  for (end = MIN(end, first + MOST_ROWS - self->rows); row < end && bytes < MOST_BYTES; row++) {
    bytes += self->row_size;
    for (guint i = 0; i < n_strings; i++) {
      gsize length = 0;
      get_string(&columns[strings[i]], row, &length);
      bytes += length;
      if (length > LONGEST_STRING) {
        flow_fail(error, FLOW_ERROR_MEMORY,
                  "A string in column '%s' is longer than 1 GiB, and cannot be written as %s.",
                  self->schema->fields[strings[i]].name, self->format->title);
        return -1;
      }
    }
  }
  self->bytes = bytes;
  return row - first;
}

static gboolean send_rows(ArrowWriter *self, GError **error) {
  gboolean is_sent = self->rows == 0 || flow_arrow_sink_write(self->sink, self->columns, self->rows, error);
  for (guint i = 0; i < self->schema->n_fields; i++) {
    FlowArrowBuffers *buffers = &self->columns[i];
    g_byte_array_set_size(buffers->validity, 0);
    g_byte_array_set_size(buffers->values, 0);
    g_byte_array_set_size(buffers->text, 0);
    buffers->nulls = 0;
  }
  self->rows = 0;
  self->bytes = 0;
  return is_sent;
}

static gboolean write_batch(FlowWriter *writer, const FlowBatch *batch, GError **error) {
  ArrowWriter *self = (ArrowWriter *)writer;
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  for (gint64 first = 0, rows = 0; first < batch->view.rows; first += rows) {
    rows = count_rows(self, columns, first, batch->view.rows, error);
    if (rows < 0)
      return FALSE;
    for (guint i = 0; i < self->schema->n_fields; i++) {
      Move move = {&columns[i], first, rows, &self->columns[i], self->rows};
      FlowType type = self->schema->fields[i].type;
      move_validity(&move);
      if (type == FLOW_TYPE_BOOL)
        move_bools(&move);
      else if (type == FLOW_TYPE_STRING)
        move_strings(&move);
      else
        move_numbers(&move, flow_type_size(type));
    }
    self->rows += rows;
    if ((self->rows == MOST_ROWS || self->bytes >= MOST_BYTES) && !send_rows(self, error))
      return FALSE;
  }
  /* A file is of no use before its end, so its rows may wait for more. */
  return self->container != FLOW_ARROW_STREAM || send_rows(self, error);
}

static gboolean set_schema(FlowWriter *writer, FlowSchema *schema, GError **error) {
  ArrowWriter *self = (ArrowWriter *)writer;
  if (self->schema)
    return flow_writer_check_same_columns(self->format, self->schema, schema, error);
  self->sink = flow_arrow_sink_new(self->container, schema, self->target, self->host, error);
  if (!self->sink)
    return FALSE;
  self->schema = flow_schema_ref(schema);
  self->columns = g_new(FlowArrowBuffers, schema->n_fields);
  for (guint i = 0; i < schema->n_fields; i++) {
    self->columns[i] = (FlowArrowBuffers){g_byte_array_sized_new(1), .values = g_byte_array_sized_new(1),
                                          .text = g_byte_array_sized_new(1)};
    self->row_size += flow_type_size(schema->fields[i].type);
  }
  return TRUE;
}

static gboolean finish(FlowWriter *writer, GError **error) {
  ArrowWriter *self = (ArrowWriter *)writer;
  g_autoptr(FlowSchema) no_columns = flow_schema_new();
  return (self->schema || set_schema(writer, no_columns, error)) && send_rows(self, error) &&
         flow_arrow_sink_finish(self->sink, error);
}

static void free_writer(FlowWriter *writer) {
  ArrowWriter *self = (ArrowWriter *)writer;
  for (guint i = 0; self->schema && i < self->schema->n_fields; i++) {
    g_byte_array_unref(self->columns[i].validity);
    g_byte_array_unref(self->columns[i].values);
    g_byte_array_unref(self->columns[i].text);
  }
  g_free(self->columns);
  g_clear_pointer(&self->sink, flow_arrow_sink_free);
  g_clear_pointer(&self->schema, flow_schema_unref);
  g_free(self);
}

FlowWriter *flow_arrow_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                  G_GNUC_UNUSED GError **error) {
  FlowArrowContainer container = g_str_equal(format->name, "parquet") ? FLOW_ARROW_PARQUET
                                 : g_str_equal(format->name, "arrow") ? FLOW_ARROW_FILE
                                                                      : FLOW_ARROW_STREAM;
  ArrowWriter *self = g_new(ArrowWriter, 1);
  *self =
      (ArrowWriter){{set_schema, write_batch, finish, free_writer}, format, container, target, .host = &options->host};
  return &self->base;
}
