#include "common/formats/arrow/column.h"

#include <string.h>

enum { SMALL_DICTIONARY = 1024, MOST_CARRIED_BYTES = 16 << 20 };

typedef struct {
  FlowArrowColumn *column;
  const FlowArrowField *field;
  const FlowArrowRows *rows;
  gboolean is_shared;    /* an earlier batch has the dictionary, so it must not change */
  gboolean must_restart; /* the codes so far are of a dictionary that has been given up */

  /* Of the present piece. */
  const struct ArrowArray *array;
  gint64 first, count, place;
} Job;

/* Nulls and faults */

static guint8 *get_validity(Job *job) {
  FlowColumn *made = &job->column->made;
  if (!made->validity && !job->column->error) {
    gsize size = flow_bitmap_size(job->rows->rows);
    made->validity = flow_host_allocate(job->rows->host, size, &job->column->error);
    if (made->validity)
      memset(made->validity->data, 0xFF, size);
  }
  return made->validity ? made->validity->data : NULL;
}

static void set_null(Job *job, gint64 row) {
  guint8 *bitmap = get_validity(job);
  gint64 place = job->place + row;
  if (bitmap)
    bitmap[place / 8] &= (guint8) ~(1U << place % 8);
}

static void set_fault(Job *job, gint64 row, FlowCellState state) {
  FlowArrowColumn *column = job->column;
  gboolean is_damage = state == FLOW_CELL_BAD_INDEX;
  if (!column->faults || (is_damage && !column->is_damaged))
    column->first_fault = (FlowArrowFault){state, job->array, job->first + row, job->place + row};
  column->is_damaged |= is_damage;
  if (!column->faults)
    column->faults = g_malloc0((gsize)job->rows->rows);
  column->faults[job->place + row] = TRUE;
  set_null(job, row);
}

static void copy_validity(Job *job) {
  const struct ArrowArray *array = job->array;
  guint8 *bitmap = array->buffers[0] && array->null_count != 0 ? get_validity(job) : NULL;
  gint64 start = array->offset + job->first;
  gint64 row = 0;
  if (bitmap && start % 8 == 0 && job->place % 8 == 0) {
    memcpy(bitmap + job->place / 8, (const guint8 *)array->buffers[0] + start / 8, (gsize)job->count / 8);
    row = job->count / 8 * 8;
  }
  for (; bitmap && row < job->count; row++)
    if (!flow_arrow_is_valid(array, job->first + row))
      set_null(job, row);
}

/* Strings */

/* Unlike GLib, this allows NUL. */
static gboolean is_utf8(const char *text, gsize length) {
  const char *end = text + length;
  while (!g_utf8_validate_len(text, (gsize)(end - text), &text))
    if (*text++ != '\0')
      return FALSE;
  return TRUE;
}

/* A small set of strings is carried over, so that it soon holds every key and is shared from then on. A large one is
 * given up, so that unique ids cost no more memory as the stream goes on. */
static void replace_dictionary(Job *job) {
  FlowColumn *made = &job->column->made;
  g_autoptr(FlowDictionary) old = made->dictionary;
  made->dictionary = flow_dictionary_new();
  job->is_shared = FALSE;
  guint32 size = flow_dictionary_size(old);
  job->must_restart =
      size > SMALL_DICTIONARY + job->column->most_rows / 4 || flow_dictionary_bytes(old) > MOST_CARRIED_BYTES;
  for (guint32 code = 0; !job->must_restart && code < size; code++)
    flow_dictionary_add_from(made->dictionary, old, code);
}

static FlowCellState read_code(Job *job, const struct ArrowArray *array, gint64 row, guint32 *code) {
  FlowArrowCell cell;
  FlowCellState state = flow_arrow_read_cell(job->field, array, row, &cell);
  if (state != FLOW_CELL_VALUE || flow_dictionary_find(job->column->made.dictionary, cell.text, cell.length, code))
    return state;
  if (!is_utf8(cell.text, cell.length))
    return FLOW_CELL_NOT_UTF8;
  if (job->is_shared)
    replace_dictionary(job);
  *code = flow_dictionary_add(job->column->made.dictionary, cell.text, cell.length);
  return FLOW_CELL_VALUE;
}

/* `known` may be NULL. It has each entry's code plus one, or 0 if that has not been looked up. */
static FlowCellState read_entry_code(Job *job, gint64 row, guint32 *known, guint32 *code) {
  gint64 entry = 0;
  FlowCellState state = flow_arrow_find_entry(job->field, job->array, row, &entry);
  if (state != FLOW_CELL_VALUE)
    return state;
  if (known && known[entry]) {
    *code = known[entry] - 1;
    return state;
  }
  state = read_code(job, job->array->dictionary, entry, code);
  if (known && state == FLOW_CELL_VALUE)
    known[entry] = *code + 1;
  return state;
}

static void note_state(Job *job, gint64 row, FlowCellState state) {
  if (state == FLOW_CELL_NULL)
    set_null(job, row);
  else if (state != FLOW_CELL_VALUE)
    set_fault(job, row, state);
}

/* For 32-bit indices with no nulls, as Parquet's mostly are. Returns the first row whose entry is not known. */
static gint64 copy_known_codes(const Job *job, const guint32 *known, gint64 row, guint32 *codes) {
  const guint8 *indices = flow_arrow_address(job->array, job->first, sizeof(gint32));
  const guint64 n_entries = (guint64)job->array->dictionary->length;
  for (const gint64 count = job->count; row < count; row++) {
    guint64 entry = (guint64)flow_arrow_load_signed(indices + row * sizeof(gint32), sizeof(gint32));
    if (entry >= n_entries || !known[entry])
      break;
    codes[row] = known[entry] - 1;
  }
  return row;
}

static void convert_strings(Job *job, guint32 *codes) {
  const struct ArrowArray *entries = job->array->dictionary;
  g_autofree guint32 *known = entries && entries->length / 16 <= job->count ? g_new0(guint32, entries->length) : NULL;
  gboolean is_usual = known && job->field->index_type == FLOW_TYPE_I32 && job->array->null_count == 0;
  for (gint64 row = 0; row < job->count && !job->must_restart; row++) {
    row = is_usual ? copy_known_codes(job, known, row, codes) : row;
    if (row == job->count)
      break;
    codes[row] = 0;
    note_state(job, row,
               entries ? read_entry_code(job, job->first + row, known, &codes[row])
                       : read_code(job, job->array, job->first + row, &codes[row]));
  }
}

/* Other values */

static void convert_cell(Job *job, guint8 *values, gint64 row) {
  const FlowArrowField *field = job->field;
  const struct ArrowArray *array = field->has_dictionary ? job->array->dictionary : job->array;
  FlowArrowCell cell;
  gint64 entry = job->first + row;
  FlowCellState state =
      field->has_dictionary ? flow_arrow_find_entry(field, job->array, entry, &entry) : FLOW_CELL_VALUE;
  if (state == FLOW_CELL_VALUE)
    state = flow_arrow_read_cell(field, array, entry, &cell);
  flow_scalar_store(field->type, values + row * flow_type_size(field->type),
                    state == FLOW_CELL_VALUE ? cell.value : (FlowScalar){0});
  note_state(job, row, state);
}

static void convert_decimals(Job *job, FlowScalar *values) {
  for (gint64 row = 0; row < job->count; row++) {
    row += flow_arrow_read_short_decimals(job->field, job->array, job->first + row, job->count - row, values + row);
    if (row < job->count)
      convert_cell(job, (guint8 *)values, row);
  }
}

static void convert_times(Job *job, gint64 *times) {
  gsize size = job->field->size;
  const guint8 *counts = flow_arrow_address(job->array, job->first, size);
  gint64 scale = job->field->scale;
  for (gint64 row = 0; row < job->count; row++)
    if (__builtin_mul_overflow(flow_arrow_load_signed(counts + row * size, size), scale, &times[row]) &&
        flow_arrow_is_valid(job->array, job->first + row))
      set_fault(job, row, FLOW_CELL_OUT_OF_RANGE);
}

static void convert_bits(const Job *job, guint8 *restrict bools) {
  const guint8 *bits = job->array->buffers[1];
  gint64 start = job->array->offset + job->first;
  for (gint64 row = 0; row < job->count; row++)
    bools[row] = (guint8)flow_bitmap_get(bits, start + row);
}

static void convert_piece(Job *job) {
  const FlowArrowField *field = job->field;
  gsize size = flow_type_size(field->type);
  guint8 *values = job->column->made.values->data + job->place * size;
  gboolean is_direct = !field->has_dictionary && field->type == field->own_type;
  if (field->type == FLOW_TYPE_STRING) {
    convert_strings(job, (guint32 *)values);
  } else if (is_direct && field->layout == FLOW_ARROW_NUMBERS) {
    copy_validity(job);
    memcpy(values, flow_arrow_address(job->array, job->first, size), (gsize)job->count * size);
  } else if (is_direct && field->layout == FLOW_ARROW_BITS) {
    copy_validity(job);
    convert_bits(job, values);
  } else if (is_direct && field->layout == FLOW_ARROW_TIMES) {
    copy_validity(job);
    convert_times(job, (gint64 *)values);
  } else if (!field->has_dictionary && field->layout == FLOW_ARROW_DECIMALS && size == sizeof(FlowScalar)) {
    copy_validity(job);
    convert_decimals(job, (FlowScalar *)values);
  } else {
    for (gint64 row = 0; row < job->count; row++)
      convert_cell(job, values, row);
  }
}

static void enter_piece(Job *job, const FlowArrowPiece *piece) {
  job->array = &piece->chunk->columns[job->column->index];
  job->first = piece->first;
  job->count = piece->rows;
}

/* Back ends read nothing past the last value. */
static gboolean borrow(Job *job) {
  const FlowArrowPiece *piece = &job->rows->pieces[0];
  gsize size = job->field->size;
  enter_piece(job, piece);
  const guint8 *values = flow_arrow_address(job->array, job->first, size);
  if ((guintptr)values % size != 0)
    return FALSE;
  job->column->made.values = flow_storage_wrap_host((void *)values, (gsize)job->count * size, flow_arrow_chunk_unref,
                                                    flow_arrow_chunk_ref(piece->chunk));
  copy_validity(job);
  return TRUE;
}

static void convert(Job *job) {
  FlowArrowColumn *column = job->column;
  flow_arrow_column_release(column);
  gsize size = (gsize)MAX(job->rows->rows, 1) * flow_type_size(job->field->type);
  column->made.values = flow_host_allocate(job->rows->host, size, &column->error);
  job->place = 0;
  job->must_restart = FALSE;
  for (guint i = 0; i < job->rows->n_pieces && !column->error && !job->must_restart; i++) {
    enter_piece(job, &job->rows->pieces[i]);
    convert_piece(job);
    job->place += job->count;
  }
}

void flow_arrow_column_make(FlowArrowColumn *column, const FlowArrowField *field, const FlowArrowRows *rows,
                            gboolean may_borrow) {
  Job job = {column, field, rows, .is_shared = column->made.dictionary != NULL};
  flow_arrow_column_release(column);
  column->most_rows = MAX(column->most_rows, rows->rows);
  if (may_borrow && flow_arrow_field_is_plain(field) && borrow(&job))
    return;
  if (field->type == FLOW_TYPE_STRING && !job.is_shared)
    column->made.dictionary = flow_dictionary_new();
  do
    convert(&job);
  while (job.must_restart);
  /* Nulls hold code 0, which must be safe to look up. */
  if (column->made.dictionary && flow_dictionary_size(column->made.dictionary) == 0)
    flow_dictionary_add(column->made.dictionary, "", 0);
}

void flow_arrow_column_release(FlowArrowColumn *column) {
  g_clear_pointer(&column->made.values, flow_storage_unref);
  g_clear_pointer(&column->made.validity, flow_storage_unref);
  g_clear_pointer(&column->faults, g_free);
  g_clear_error(&column->error);
  column->is_damaged = FALSE;
}

void flow_arrow_column_clear(FlowArrowColumn *column) {
  flow_arrow_column_release(column);
  g_clear_pointer(&column->made.dictionary, flow_dictionary_unref);
}
