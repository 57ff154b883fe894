#include "plugins/arrow/table.h"

#include "common/formats/arrow/column.h"
#include "common/types/error.h"

enum {
  DEFAULT_ROWS = 1 << 20,
  MOST_VALUE_BYTES = 128 << 20,
  /* Any one of these is enough for a batch. A chunk of so many rows is not joined to others, which would copy it. */
  ENOUGH_ROWS = 1 << 15,
  ENOUGH_BYTES = 32 << 20,
  ENOUGH_ARRAYS = 1 << 14,
};

struct FlowArrowTable {
  FlowSchema *schema;
  const FlowFormatOptions *options;
  FlowArrowColumn *columns;
  gint64 most_rows, first_row;

  GArray *waiting; /* of FlowArrowPiece, which hold their chunks */
  gint64 rows, bytes;

  gint64 rows_taken, faulty_rows; /* of this input */
  gint64 rows_passed;             /* before those, for earlier shards */
  gboolean is_foreign;            /* the rows at hand are such */
};

static void clear_piece(gpointer piece) {
  flow_arrow_chunk_unref(((FlowArrowPiece *)piece)->chunk);
}

static GArray *new_pieces(void) {
  GArray *pieces = g_array_new(FALSE, FALSE, sizeof(FlowArrowPiece));
  g_array_set_clear_func(pieces, clear_piece);
  return pieces;
}

static void add_piece(GArray *pieces, FlowArrowChunk *chunk, gint64 first, gint64 rows) {
  if (rows > 0)
    g_array_append_vals(pieces, &(FlowArrowPiece){flow_arrow_chunk_ref(chunk), first, rows}, 1);
}

FlowArrowTable *flow_arrow_table_new(FlowSchema *schema, const FlowFormatOptions *options) {
  FlowArrowTable *table = g_new(FlowArrowTable, 1);
  *table = (FlowArrowTable){flow_schema_ref(schema), options, g_new0(FlowArrowColumn, schema->n_fields),
                            .waiting = new_pieces()};
  gint64 row_size = 1;
  for (guint i = 0; i < schema->n_fields; i++) {
    table->columns[i].index = i;
    row_size += (gint64)flow_type_size(schema->fields[i].type);
  }
  table->most_rows = options->batch_rows ? options->batch_rows : MIN(DEFAULT_ROWS, 1 + MOST_VALUE_BYTES / row_size);
  return table;
}

void flow_arrow_table_free(FlowArrowTable *table) {
  for (guint i = 0; i < table->schema->n_fields; i++)
    flow_arrow_column_clear(&table->columns[i]);
  g_free(table->columns);
  g_array_unref(table->waiting);
  flow_schema_unref(table->schema);
  g_free(table);
}

/* A chunk of nulls may claim any length, so the sum is of no more than matters. */
static void count_piece(FlowArrowTable *table, const FlowArrowPiece *piece) {
  table->rows += MIN(piece->rows, ENOUGH_ROWS);
  table->bytes += piece->chunk->bytes;
}

void flow_arrow_table_add(FlowArrowTable *table, FlowArrowChunk *chunk) {
  add_piece(table->waiting, chunk, 0, chunk->rows);
  if (chunk->rows > 0)
    count_piece(table, &(FlowArrowPiece){chunk, 0, chunk->rows});
  flow_arrow_chunk_unref(chunk);
}

gboolean flow_arrow_table_has_rows(const FlowArrowTable *table) {
  return table->rows > 0;
}

gboolean flow_arrow_table_is_full(const FlowArrowTable *table) {
  return table->rows >= MIN(table->most_rows, ENOUGH_ROWS) || table->bytes >= ENOUGH_BYTES ||
         (gsize)table->waiting->len * table->schema->n_fields >= ENOUGH_ARRAYS;
}

static GArray *take_pieces(FlowArrowTable *table) {
  GArray *taken = new_pieces();
  guint used_up = 0;
  for (gint64 room = table->most_rows; room > 0 && used_up < table->waiting->len;) {
    FlowArrowPiece *piece = &g_array_index(table->waiting, FlowArrowPiece, used_up);
    gboolean is_large = piece->rows >= ENOUGH_ROWS;
    if (is_large && taken->len > 0)
      break;
    gint64 rows = MIN(piece->rows, room);
    add_piece(taken, piece->chunk, piece->first, rows);
    piece->first += rows;
    piece->rows -= rows;
    used_up += piece->rows == 0;
    room = is_large ? 0 : room - rows;
  }
  g_array_remove_range(table->waiting, 0, used_up);
  table->rows = table->bytes = 0;
  for (guint i = 0; i < table->waiting->len; i++)
    count_piece(table, &g_array_index(table->waiting, FlowArrowPiece, i));
  return taken;
}

/* Making columns */

typedef struct {
  FlowArrowTable *table;
  const FlowArrowField *fields;
  FlowArrowRows rows;
  gboolean may_borrow;
} Making;

static void make_some(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Making *making = data;
  for (guint i = 0; flow_tasks_claim(tasks, &i);)
    flow_arrow_column_make(&making->table->columns[i], &making->fields[i], &making->rows, making->may_borrow);
}

static gboolean make_columns(Making *making, const GArray *pieces, GError **error) {
  FlowArrowTable *table = making->table;
  FlowArrowRows *rows = &making->rows;
  *rows = (FlowArrowRows){(const FlowArrowPiece *)pieces->data, pieces->len, 0, &table->options->host};
  for (guint i = 0; i < pieces->len; i++)
    rows->rows += rows->pieces[i].rows;
  double plain_size = 0;
  double row_cost = 0;
  for (guint i = 0; i < table->schema->n_fields; i++) {
    gboolean is_plain = flow_arrow_field_is_plain(&making->fields[i]);
    plain_size += is_plain ? (double)making->fields[i].size : 0;
    row_cost += is_plain ? 0.1 : 5;
  }
  /* An operator that keeps a batch would keep the whole chunk, so that has to be mostly what is borrowed. */
  const FlowArrowChunk *only = pieces->len == 1 ? rows->pieces[0].chunk : NULL;
  making->may_borrow = only && 2 * plain_size * (double)only->rows >= (double)only->bytes;
  if (table->schema->n_fields > 0)
    rows->host->run(make_some, making, table->schema->n_fields, row_cost * (double)rows->rows);
  for (guint i = 0; i < table->schema->n_fields; i++) {
    if (table->columns[i].error) {
      g_propagate_error(error, g_steal_pointer(&table->columns[i].error));
      return FALSE;
    }
  }
  return TRUE;
}

/* Faults */

/* The column with damage, else the one with the earliest fault, or NULL. */
static const FlowArrowColumn *find_fault(const FlowArrowTable *table) {
  const FlowArrowColumn *first = NULL;
  for (guint i = 0; i < table->schema->n_fields; i++) {
    const FlowArrowColumn *column = &table->columns[i];
    if (column->is_damaged)
      return column;
    if (column->faults && (!first || column->first_fault.place < first->first_fault.place))
      first = column;
  }
  return first;
}

static gboolean report_fault(const Making *making, const FlowArrowColumn *column, const char *subject, GError **error) {
  const FlowArrowTable *table = making->table;
  const FlowArrowFault *fault = &column->first_fault;
  g_autofree char *what =
      flow_arrow_explain_cell(&making->fields[column->index], fault->array, fault->row, fault->state);
  g_autofree char *message = g_strdup_printf(
      "%s%s at row %" G_GINT64_FORMAT ", column '%s': %s.", subject, column->is_damaged ? " is damaged" : ",",
      table->rows_passed + table->rows_taken + fault->place + 1, table->schema->fields[column->index].name, what);
  if (column->is_damaged)
    return flow_fail(error, FLOW_ERROR_DATA, "%s", message);
  if (table->options->on_error == FLOW_ON_ERROR_FAIL)
    return flow_fail(error, FLOW_ERROR_DATA, "%s To pass over such values, set on-error to null or skip.", message);
  if (table->faulty_rows == 0 && !table->is_foreign)
    flow_warn(&table->options->warner, "%s %s", message,
              table->options->on_error == FLOW_ON_ERROR_SKIP ? "Such rows are dropped." : "Such values become null.");
  return TRUE;
}

/* The runs of rows between those with faults, which it counts. */
static GArray *find_sound_pieces(FlowArrowTable *table, const FlowArrowRows *rows) {
  g_autofree guint8 *faults = g_malloc0((gsize)rows->rows);
  for (guint i = 0; i < table->schema->n_fields; i++)
    for (gint64 place = 0; table->columns[i].faults && place < rows->rows; place++)
      faults[place] |= table->columns[i].faults[place];
  GArray *sound = new_pieces();
  gint64 place = 0;
  for (guint i = 0; i < rows->n_pieces; i++) {
    const FlowArrowPiece *piece = &rows->pieces[i];
    gint64 start = piece->first;
    gint64 end = piece->first + piece->rows;
    for (gint64 row = start; row < end; row++) {
      if (!faults[place++])
        continue;
      add_piece(sound, piece->chunk, start, row - start);
      start = row + 1;
      table->faulty_rows++;
    }
    add_piece(sound, piece->chunk, start, end - start);
  }
  return sound;
}

FlowBatch *flow_arrow_table_take(FlowArrowTable *table, const FlowArrowField *fields, const char *subject,
                                 GError **error) {
  g_autoptr(GArray) pieces = take_pieces(table);
  Making making = {table, .fields = fields};
  if (!make_columns(&making, pieces, error))
    return NULL;
  const FlowArrowColumn *faulty = find_fault(table);
  if (faulty && !report_fault(&making, faulty, subject, error))
    return NULL;
  table->rows_taken += making.rows.rows;
  g_autoptr(GArray) sound = faulty ? find_sound_pieces(table, &making.rows) : NULL;
  if (sound && table->options->on_error == FLOW_ON_ERROR_SKIP && !make_columns(&making, sound, error))
    return NULL;

  g_autofree FlowColumn *columns = g_new(FlowColumn, table->schema->n_fields);
  for (guint i = 0; i < table->schema->n_fields; i++)
    columns[i] = table->columns[i].made;
  FlowBatch *batch =
      flow_batch_new_stored(table->schema, table->options->host.device, columns, making.rows.rows, table->first_row);
  table->first_row += making.rows.rows;
  for (guint i = 0; i < table->schema->n_fields; i++)
    flow_arrow_column_release(&table->columns[i]);
  return batch;
}

void flow_arrow_table_pass_unread(FlowArrowTable *table, gint64 rows) {
  table->rows_passed += rows;
}

FlowBatch *flow_arrow_table_take_foreign(FlowArrowTable *table, const FlowArrowField *fields, const char *subject,
                                         GError **error) {
  table->is_foreign = TRUE;
  FlowBatch *batch = flow_arrow_table_take(table, fields, subject, error);
  table->is_foreign = FALSE;
  table->rows_passed += table->rows_taken;
  table->faulty_rows = table->rows_taken = 0;
  return batch;
}

void flow_arrow_table_end_input(FlowArrowTable *table, const char *subject) {
  if (table->faulty_rows > 0)
    flow_warn(&table->options->warner, "%s: %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " rows %s.", subject,
              table->faulty_rows, table->rows_taken,
              table->options->on_error == FLOW_ON_ERROR_SKIP ? "were dropped" : "had values that became null");
  table->faulty_rows = table->rows_taken = table->rows_passed = 0;
}
