/* Cuts npy files and raw records into blocks of whole rows, each read straight into the memory of a batch. */
#include "common/formats/binary/binary.h"
#include "common/formats/binary/convert.h"
#include "common/formats/binary/npy-header.h"
#include "common/formats/spool.h"
#include "common/types/error.h"

#include <string.h>

/* `batch-rows` can make a batch this many times the usual size. */
enum { MOST_GROWTH = 16 };

typedef struct {
  FlowParser base;
  const FlowFormatOptions *options;
  gboolean is_npy;
  GStrv names;
  FlowSchema *types, *schema;
  FlowConverter *converter;
  gboolean has_given_batch;

  /* Of the present input, which may hold several npy arrays. */
  FlowInput *input;
  guint64 offset; /* of its next byte */
  gint64 input_rows;
  GByteArray *header;

  /* Of the present array. */
  FlowBinaryLayout *layout; /* NULL until its header is read */
  guint64 start;            /* of its rows, in the input */
  gint64 rows_done;
  FlowStorage *block;
  gsize filled;
  FlowSpool spool; /* of an array in Fortran order that is not in a file */
} BinaryParser;

static const char *subject_of(const BinaryParser *self) {
  return flow_input_subject(self->input);
}

static void begin(FlowParser *parser, FlowInput *input) {
  BinaryParser *self = (BinaryParser *)parser;
  self->input = input;
  self->offset = self->start = 0;
  self->input_rows = self->rows_done = 0;
}

/* As flow_input_read(), but a file is read at `offset`, which an array in Fortran order moves by itself. */
static gssize take(BinaryParser *self, guint8 *target, gsize size, GError **error) {
  FlowInput *input = self->input;
  gssize count =
      input->file ? (gssize)MIN(size, input->file->size - self->offset) : flow_input_read(input, target, size, error);
  if (count < 0 || (input->file &&
                    !flow_file_read_in_parallel(input->file, &self->options->host, self->offset, target, count, error)))
    return -1;
  self->offset += count;
  return count;
}

/* After a short `take`. */
static gboolean has_ended(const BinaryParser *self) {
  return self->input->file || self->input->has_ended;
}

/* Fails unless `size` bytes, which are all that is left of the input, hold the present array. */
static gboolean check_size(const BinaryParser *self, guint64 size, GError **error) {
  gsize row_size = flow_binary_row_size(self->layout);
  if (self->is_npy)
    return size / row_size >= (guint64)self->layout->rows ||
           flow_fail(error, FLOW_ERROR_DATA,
                     "%s is cut short: its header promises %" G_GINT64_FORMAT " rows of %" G_GSIZE_FORMAT
                     " bytes, but only %" G_GUINT64_FORMAT " bytes follow.",
                     subject_of(self), self->layout->rows, row_size, size);
  return size % row_size == 0 ||
         flow_fail(error, FLOW_ERROR_DATA,
                   "%s has %" G_GUINT64_FORMAT " bytes, which is no whole number of records of %" G_GSIZE_FORMAT
                   " bytes. It is cut short, or types does not describe it.",
                   subject_of(self), size, row_size);
}

static gboolean adopt_columns(BinaryParser *self, GError **error) {
  g_autoptr(FlowSchema) schema =
      flow_binary_layout_settle(self->layout, self->names, self->types, subject_of(self), error);
  if (schema && !self->schema) {
    self->schema = flow_schema_ref(schema);
    self->converter = flow_converter_new(schema, self->options);
  }
  if (!schema || flow_schema_equal(schema, self->schema))
    return schema != NULL;
  g_autofree char *before = flow_schema_to_string(self->schema);
  g_autofree char *after = flow_schema_to_string(schema);
  return flow_fail(error, FLOW_ERROR_DATA, "%s has an array with the columns (%s), but the one before it has (%s).",
                   subject_of(self), after, before);
}

static FlowRead start_array(BinaryParser *self, FlowBinaryLayout *layout, GError **error) {
  const FlowFile *file = self->input->file;
  self->layout = layout;
  self->start = self->offset;
  self->rows_done = 0;
  if (!layout || !adopt_columns(self, error) || (file && !check_size(self, file->size - self->start, error)))
    return FLOW_READ_FAILED;
  if (file && !self->is_npy)
    layout->rows = (gint64)(file->size / flow_binary_row_size(layout));
  return FLOW_READ_BUSY;
}

static FlowRead end_input(BinaryParser *self) {
  flow_converter_report(self->converter, self->input);
  return FLOW_READ_END;
}

/* FLOW_READ_BUSY once the header has `size` bytes. */
static FlowRead fill_header(BinaryParser *self, gsize size, GError **error) {
  enum { STEP = 64 << 10 };
  GByteArray *header = self->header;
  for (gboolean has_more = TRUE; has_more && header->len < size;) {
    guint length = header->len;
    guint wanted = MIN(size - length, STEP);
    gssize count = take(self, g_byte_array_set_size(header, length + wanted)->data + length, wanted, error);
    if (count < 0)
      return FLOW_READ_FAILED;
    g_byte_array_set_size(header, length + (guint)count);
    has_more = count == wanted;
  }
  gboolean is_first = self->offset == header->len;
  if (flow_magic_match(FLOW_NPY_MAGIC, header->data, header->len, FALSE) == FLOW_MATCH_NO) {
    flow_fail(error, FLOW_ERROR_DATA,
              is_first ? "%s is not an npy file. For bare records, use the format raw."
                       : "%s has bytes after the rows that its header promises, and they are not another array.",
              subject_of(self));
    return FLOW_READ_FAILED;
  }
  if (header->len >= size || !has_ended(self))
    return header->len >= size ? FLOW_READ_BUSY : FLOW_READ_HUNGRY;
  if (header->len == 0 && !is_first)
    return end_input(self);
  flow_fail(error, FLOW_ERROR_DATA,
            header->len ? "%s is cut short in an npy header." : "%s is empty, so it is no npy file.", subject_of(self));
  return FLOW_READ_FAILED;
}

static FlowRead read_header(BinaryParser *self, GError **error) {
  FlowRead result = fill_header(self, FLOW_NPY_PREFIX, error);
  if (result != FLOW_READ_BUSY)
    return result;
  gsize size = flow_npy_header_measure(self->header->data, subject_of(self), error);
  result = size ? fill_header(self, size, error) : FLOW_READ_FAILED;
  if (result != FLOW_READ_BUSY)
    return result;
  FlowBinaryLayout *layout = flow_npy_header_parse(self->header->data, size, subject_of(self), error);
  g_byte_array_set_size(self->header, 0);
  return start_array(self, layout, error);
}

static gboolean is_before_share(const BinaryParser *self) {
  return self->input->share && (guint64)self->input_rows < self->input->share->begin;
}

/* Whether the rows at hand are before the share, and can be counted without their values. */
static gboolean only_counts(const BinaryParser *self) {
  return is_before_share(self) && (self->input->share->is_measuring || self->options->on_error != FLOW_ON_ERROR_SKIP ||
                                   !flow_binary_layout_may_have_faults(self->layout));
}

/* Up to `rows` that lie all before the share or all within it, and in the present array. */
static gint64 limit_rows(const BinaryParser *self, gint64 rows) {
  const FlowShare *share = self->input->share;
  if (share)
    rows = (gint64)MIN((guint64)rows, (is_before_share(self) ? share->begin : share->end) - self->input_rows);
  return self->layout->rows >= 0 ? MIN(rows, self->layout->rows - self->rows_done) : rows;
}

static void advance(BinaryParser *self, gint64 rows) {
  self->rows_done += rows;
  self->input_rows += rows;
  if (self->input->file)
    self->input->position = self->start + self->rows_done * flow_binary_row_size(self->layout);
}

static FlowRead pass_rows(BinaryParser *self, gint64 rows) {
  advance(self, rows);
  self->input->share->rows_passed += rows;
  self->offset = self->start + self->rows_done * flow_binary_row_size(self->layout);
  self->filled = 0;
  g_clear_pointer(&self->block, flow_storage_unref);
  return FLOW_READ_BUSY;
}

static gboolean allocate_block(BinaryParser *self, GError **error) {
  gsize row_size = flow_binary_row_size(self->layout);
  gint64 rows = (gint64)(FLOW_BINARY_BATCH_BYTES / row_size);
  if (self->options->batch_rows > 0)
    rows = MIN(self->options->batch_rows, MOST_GROWTH * rows);
  self->block = flow_host_allocate(&self->options->host, limit_rows(self, rows) * row_size, error);
  return self->block != NULL;
}

/* Makes a batch of the whole rows in the block. Unless they fill it they are copied, so that a few rows of a live feed
 * keep little memory alive. */
static FlowRead give_rows(BinaryParser *self, FlowBatch **batch, GError **error) {
  gsize row_size = flow_binary_row_size(self->layout);
  gint64 rows = (gint64)(self->filled / row_size);
  if (rows > 0 && only_counts(self))
    return pass_rows(self, rows);
  gsize size = rows * row_size;
  gboolean is_full = self->block && size == self->block->size;
  g_autoptr(FlowStorage) storage =
      is_full ? g_steal_pointer(&self->block) : flow_host_allocate(&self->options->host, size, error);
  if (!storage)
    return FLOW_READ_FAILED;
  self->filled -= size;
  if (self->block && size > 0) {
    memcpy(storage->data, self->block->data, size);
    memmove(self->block->data, self->block->data + size, self->filled);
  }
  FlowBinaryBlock block = {self->layout, storage,          rows,
                           self->input,  self->input_rows, rows > 0 && is_before_share(self)};
  *batch = flow_converter_take(self->converter, &block, error);
  advance(self, rows);
  if (block.is_foreign)
    return flow_share_pass_batch(self->input->share, g_steal_pointer(batch)) ? FLOW_READ_BUSY : FLOW_READ_FAILED;
  self->has_given_batch = TRUE;
  return *batch ? FLOW_READ_BATCH : FLOW_READ_FAILED;
}

static void forget_array(BinaryParser *self) {
  g_clear_pointer(&self->layout, flow_binary_layout_free);
  g_clear_pointer(&self->block, flow_storage_unref);
  flow_spool_clear(&self->spool);
}

static FlowRead end_array(BinaryParser *self, FlowBatch **batch, GError **error) {
  if (!self->has_given_batch)
    return give_rows(self, batch, error);
  self->offset = self->start + self->rows_done * flow_binary_row_size(self->layout);
  forget_array(self);
  return self->is_npy ? FLOW_READ_BUSY : end_input(self);
}

static FlowRead read_rows(BinaryParser *self, gboolean flush, FlowBatch **batch, GError **error) {
  const FlowBinaryLayout *layout = self->layout;
  gsize row_size = flow_binary_row_size(layout);
  gsize size = self->block->size;
  if (layout->rows >= 0)
    size = MIN(size / row_size, (guint64)(layout->rows - self->rows_done)) * row_size;
  gssize count = take(self, self->block->data + self->filled, size - self->filled, error);
  if (count < 0)
    return FLOW_READ_FAILED;
  self->filled += count;
  if (self->filled == size)
    return give_rows(self, batch, error);
  if (!has_ended(self))
    return flush && (self->filled >= row_size || !self->has_given_batch) ? give_rows(self, batch, error)
                                                                         : FLOW_READ_HUNGRY;
  if (!check_size(self, self->offset - self->start, error))
    return FLOW_READ_FAILED;
  self->layout->rows = self->rows_done + (gint64)(self->filled / row_size);
  return self->filled > 0 ? give_rows(self, batch, error) : FLOW_READ_BUSY;
}

/* The block, which has no rows yet, serves as a buffer. */
static FlowRead fill_spool(BinaryParser *self, guint64 rows_left, GError **error) {
  gsize row_size = flow_binary_row_size(self->layout);
  gsize size = MIN(rows_left, self->block->size / row_size) * row_size - flow_spool_size(&self->spool) % row_size;
  gssize count = take(self, self->block->data, size, error);
  if (count < 0 || !flow_spool_append(&self->spool, self->block->data, count, error))
    return FLOW_READ_FAILED;
  if ((gsize)count < size && !has_ended(self))
    return FLOW_READ_HUNGRY;
  return (gsize)count == size || check_size(self, self->offset - self->start, error) ? FLOW_READ_BUSY
                                                                                     : FLOW_READ_FAILED;
}

static FlowRead read_fortran_rows(BinaryParser *self, gboolean flush, FlowBatch **batch, GError **error) {
  const FlowBinaryLayout *layout = self->layout;
  guint64 rows_left = layout->rows - flow_spool_size(&self->spool) / flow_binary_row_size(layout);
  if (!self->input->file && rows_left > 0)
    return flush && !self->has_given_batch ? give_rows(self, batch, error) : fill_spool(self, rows_left, error);
  FlowFile *file = self->input->file ? self->input->file : self->spool.file;
  guint64 start = self->input->file ? self->start : 0;
  gsize pitch = self->block->size / layout->n_items;
  for (gsize item = 0; item < layout->n_items; item++)
    if (!flow_file_read_in_parallel(file, &self->options->host,
                                    start + (item * layout->rows + self->rows_done) * layout->item_size,
                                    self->block->data + item * pitch, pitch, error))
      return FLOW_READ_FAILED;
  self->filled = self->block->size;
  return give_rows(self, batch, error);
}

static FlowRead parse(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error) {
  BinaryParser *self = (BinaryParser *)parser;
  if (!self->layout)
    return self->is_npy ? read_header(self, error)
                        : start_array(self, flow_binary_layout_new_packed(self->types, NULL), error);
  if (self->rows_done == self->layout->rows)
    return end_array(self, batch, error);
  if (self->input->share && (guint64)self->input_rows >= self->input->share->end) {
    forget_array(self);
    return end_input(self);
  }
  if (self->input->file && only_counts(self))
    return pass_rows(self, limit_rows(self, G_MAXINT64));
  if (!self->block && !allocate_block(self, error))
    return FLOW_READ_FAILED;
  return self->layout->is_fortran ? read_fortran_rows(self, flush, batch, error) : read_rows(self, flush, batch, error);
}

static void free_parser(FlowParser *parser) {
  BinaryParser *self = (BinaryParser *)parser;
  g_strfreev(self->names);
  g_clear_pointer(&self->types, flow_schema_unref);
  g_clear_pointer(&self->schema, flow_schema_unref);
  g_clear_pointer(&self->converter, flow_converter_free);
  g_byte_array_unref(self->header);
  forget_array(self);
  g_free(self);
}

static gboolean check_raw_settings(const BinaryParser *self, GError **error) {
  if (self->types->n_fields == 0)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Raw records do not say what they hold. Set types to their fields, such as \"id:u32, x:f32\".");
  for (guint i = 0; i < self->types->n_fields; i++)
    if (self->types->fields[i].type == FLOW_TYPE_STRING)
      return flow_fail(error, FLOW_ERROR_SETTING, "Raw records cannot hold strings, as types has it for '%s'.",
                       self->types->fields[i].name);
  return !self->names || flow_fail(error, FLOW_ERROR_SETTING, "Raw records take their names from types. Unset names.");
}

static FlowParser *new_parser(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  BinaryParser *self = g_new(BinaryParser, 1);
  *self = (BinaryParser){
      {begin, .parse = parse, .free = free_parser}, options, format->magic != NULL, .header = g_byte_array_new()};
  if (flow_format_read_columns(options, &self->names, &self->types, error) &&
      (self->is_npy || check_raw_settings(self, error)))
    return &self->base;
  free_parser(&self->base);
  return NULL;
}

const FlowCodec flow_binary_codec = {new_parser, flow_binary_writer_new};
