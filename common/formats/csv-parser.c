/* Gives a CSV table's columns their types, and turns its cells into values. */
#include "common/formats/appender.h"
#include "common/formats/csv-table.h"
#include "common/formats/csv.h"
#include "common/formats/escape.h"
#include "common/formats/guess.h"
#include "common/types/error.h"
#include "common/types/suggest.h"

/* A column is surveyed until it has had this many more cells of text than of anything else. */
enum { PLAINLY_TEXT = 100 };

typedef struct {
  FlowType type;
  gboolean is_inferred;
  gboolean is_open; /* still surveyed */
  guint spellings;
  gboolean has_blank_string;
  gint64 text_lead;   /* cells of text, less those of any other spelling */
  char *first_string; /* describes the cell that made it a string */
} Column;

typedef struct {
  FlowParser base;
  FlowSchema *types;
  FlowOnError on_error;
  FlowDevice *host;
  gint64 batch_rows;

  FlowCsvTable table;
  gboolean ended;
  Column *columns; /* NULL until the table's are known */
  guint n_open;
  gboolean has_surveyed_rows;

  FlowAppender *appender;
  gboolean has_given_batch;
  gint64 skipped_rows, nulled_cells;
} CsvParser;

static void feed(FlowParser *parser, const guint8 *data, gsize size) {
  CsvParser *self = (CsvParser *)parser;
  self->ended = size == 0;
  flow_csv_scanner_feed(self->table.scanner, data, size);
}

/* The setting that gives a column a type. */
static char *describe_types(const CsvParser *self, guint index, FlowType type) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  flow_schema_append(schema, self->table.names[index], type);
  g_autofree char *text = flow_schema_to_string(schema);
  GString *setting = g_string_new("types=\"");
  flow_escape_append(setting, text, strlen(text));
  return g_string_free(g_string_append_c(setting, '"'), FALSE);
}

static gboolean fail_unknown_column(const FlowCsvTable *table, const char *name, GError **error) {
  const char *nearest = flow_suggest(name, (const char *const *)table->names, table->n_columns);
  g_autofree char *names = nearest ? g_strdup(nearest) : g_strjoinv(", ", table->names);
  g_autofree char *shown = flow_escape_quote(names, strlen(names));
  return flow_fail(error, FLOW_ERROR_SETTING, "%s has no column '%s', which is in types. %s %s%s",
                   flow_csv_table_subject(table), name, nearest ? "Did you mean" : "Its columns are", shown,
                   nearest ? "?" : ".");
}

static gboolean make_columns(CsvParser *self, GError **error) {
  self->columns = g_new0(Column, self->table.n_columns);
  for (guint i = 0; i < self->table.n_columns; i++) {
    Column *column = &self->columns[i];
    gint declared = flow_schema_find(self->types, self->table.names[i]);
    column->is_inferred = column->is_open = declared < 0;
    column->type = declared < 0 ? flow_guess_type(0) : self->types->fields[declared].type;
    self->n_open += column->is_open;
  }
  for (guint i = 0; i < self->types->n_fields; i++)
    if (!g_strv_contains((const char *const *)self->table.names, self->types->fields[i].name))
      return fail_unknown_column(&self->table, self->types->fields[i].name, error);
  return TRUE;
}

/* Whether a row that is not well formed is kept, with nulls for the cells that it lacks. */
static gboolean can_pad(const CsvParser *self, const FlowCsvRow *row) {
  return self->on_error == FLOW_ON_ERROR_NULL && row->n_cells < self->table.n_columns && row->misquoted < 0;
}

static void add_spelling(CsvParser *self, const FlowCsvRow *row, guint index, FlowSpelling spelling) {
  Column *column = &self->columns[index];
  column->spellings |= spelling;
  column->type = flow_guess_type(column->spellings);
  if (column->type == FLOW_TYPE_STRING && !column->first_string)
    column->first_string = flow_csv_table_describe_cell(&self->table, row, index);
}

static inline void survey_row(CsvParser *self, const FlowCsvRow *row) {
  for (guint i = 0; i < row->n_cells; i++) {
    Column *column = &self->columns[i];
    if (!column->is_open)
      continue;
    FlowSpelling spelling = flow_guess_spelling(row->text + row->cells[i].offset, row->cells[i].length);
    if (spelling == FLOW_SPELLING_BLANK) {
      column->has_blank_string |= row->cells[i].length || flow_csv_is_quoted(row, i);
      continue;
    }
    if (G_UNLIKELY(!(column->spellings & spelling)))
      add_spelling(self, row, i, spelling);
    column->text_lead += spelling == FLOW_SPELLING_TEXT ? 1 : -1;
    if (G_UNLIKELY(column->text_lead == PLAINLY_TEXT)) {
      column->is_open = FALSE;
      self->n_open--;
    }
  }
}

static FlowSurvey survey(FlowParser *parser, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  for (;;) {
    FlowCsvRow row;
    FlowCsvNext next = flow_csv_table_next(&self->table, &row, error);
    if (next == FLOW_CSV_NEXT_FAILED || (!self->columns && self->table.is_known && !make_columns(self, error)))
      return FLOW_SURVEY_FAILED;
    if (self->columns && self->n_open == 0)
      return FLOW_SURVEY_COMPLETE;
    if (next == FLOW_CSV_NEXT_HUNGRY || !self->columns)
      return self->has_surveyed_rows ? FLOW_SURVEY_PARTIAL : FLOW_SURVEY_NO_ROWS;
    gboolean is_well_formed = flow_csv_table_is_well_formed(&self->table, &row);
    if (!is_well_formed && self->on_error == FLOW_ON_ERROR_FAIL) {
      flow_csv_table_fail_form(&self->table, &row, error);
      return FLOW_SURVEY_FAILED;
    }
    if (is_well_formed || can_pad(self, &row)) {
      survey_row(self, &row);
      self->has_surveyed_rows = TRUE;
    }
  }
}

/* An input with no lines at all has the columns that the settings give. */
static gboolean name_columns_of_nothing(CsvParser *self, GError **error) {
  FlowCsvTable *table = &self->table;
  if (!table->names && self->types->n_fields == 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s is empty, so its columns are unknown. To read it as a table of no rows, set types or names.",
                     flow_csv_table_subject(table));
  if (!table->names) {
    table->n_columns = self->types->n_fields;
    table->names = g_new0(char *, table->n_columns + 1);
    for (guint i = 0; i < table->n_columns; i++)
      table->names[i] = g_strdup(self->types->fields[i].name);
  }
  return TRUE;
}

/* One stray cell among numbers changes what `min` and `<` mean for the whole column. */
static void warn_of_stray_text(const CsvParser *self, guint index) {
  const Column *column = &self->columns[index];
  if (!column->first_string || column->text_lead >= 0)
    return;
  FlowType others = flow_guess_type(column->spellings & ~(guint)FLOW_SPELLING_TEXT);
  g_autofree char *types = describe_types(self, index, others == FLOW_TYPE_STRING ? FLOW_TYPE_F64 : others);
  flow_warn(&self->table.warner,
            "%s makes the whole column a string. To choose its type, set for example %s on-error=null.",
            column->first_string, types);
}

static gboolean conclude(FlowParser *parser, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  if (!self->columns && !(name_columns_of_nothing(self, error) && make_columns(self, error)))
    return FALSE;
  g_autoptr(FlowSchema) schema = flow_schema_new();
  for (guint i = 0; i < self->table.n_columns; i++) {
    Column *column = &self->columns[i];
    if (column->has_blank_string && !column->spellings)
      column->type = FLOW_TYPE_STRING;
    warn_of_stray_text(self, i);
    flow_schema_append(schema, self->table.names[i], column->type);
  }
  self->appender = flow_appender_new(schema, self->host, self->batch_rows);
  self->ended = FALSE;
  flow_csv_table_rewind(&self->table);
  return TRUE;
}

static gboolean fail_value(const CsvParser *self, const FlowCsvRow *row, guint index, GError **error) {
  const Column *column = &self->columns[index];
  if (column->type == FLOW_TYPE_STRING)
    return flow_csv_table_fail_utf8(&self->table, row, index, error);
  g_autofree char *cell = flow_csv_table_describe_cell(&self->table, row, index);
  if (!column->is_inferred)
    return flow_fail(error, FLOW_ERROR_DATA, "%s is not a valid %s%s.", cell, flow_type_name(column->type),
                     column->type == FLOW_TYPE_TIMESTAMP ? " (ISO 8601, in the years 1678 to 2261)" : "");
  guint spelling = flow_guess_spelling(row->text + row->cells[index].offset, row->cells[index].length);
  g_autofree char *types = describe_types(self, index, flow_guess_type(column->spellings | spelling));
  return flow_fail(error, FLOW_ERROR_DATA, "%s does not fit %s, the type inferred from the first rows. Set %s.", cell,
                   flow_type_name(column->type), types);
}

typedef enum { CELL_SET, CELL_NULL, CELL_BAD } CellResult;

static inline gboolean parse_value(const Column *column, const char *text, gsize length, FlowScalar *value) {
  return column->is_inferred ? flow_guess_parse(column->type, text, length, value)
                             : flow_text_parse(column->type, text, length, value);
}

static inline CellResult set_cell(CsvParser *self, const FlowCsvRow *row, guint index) {
  const Column *column = &self->columns[index];
  const char *text = row->text + row->cells[index].offset;
  gsize length = row->cells[index].length;
  if (length == 0 && !(column->type == FLOW_TYPE_STRING && flow_csv_is_quoted(row, index)))
    return CELL_NULL;
  if (column->type == FLOW_TYPE_STRING) {
    if (!flow_csv_is_utf8(row, index))
      return CELL_BAD;
    flow_appender_set_string(self->appender, index, text, length);
    return CELL_SET;
  }
  FlowScalar value;
  if (G_UNLIKELY(!parse_value(column, text, length, &value))) {
    flow_guess_trim(&text, &length);
    if (length == 0)
      return CELL_NULL;
    if (!parse_value(column, text, length, &value))
      return CELL_BAD;
  }
  flow_appender_set(self->appender, index, value);
  return CELL_SET;
}

/* A live feed may never end, so the first fault that is put up with is reported at once. The rest are counted. */
static gboolean tolerate(CsvParser *self, const FlowCsvRow *row, gint index, GError **error) {
  /* A type that was inferred wrongly is no fault of the cell. */
  gboolean is_misfit = index >= 0 && self->columns[index].is_inferred && self->columns[index].type != FLOW_TYPE_STRING;
  gboolean is_fatal = self->on_error == FLOW_ON_ERROR_FAIL || is_misfit;
  if (!is_fatal && (self->skipped_rows || self->nulled_cells))
    return TRUE;
  g_autoptr(GError) fault = NULL;
  if (index < 0)
    flow_csv_table_fail_form(&self->table, row, is_fatal ? error : &fault);
  else
    fail_value(self, row, index, is_fatal ? error : &fault);
  if (fault)
    flow_warn(&self->table.warner, "%s Going on, as on-error allows.", fault->message);
  return !is_fatal;
}

static gboolean skip_row(CsvParser *self) {
  flow_appender_drop_row(self->appender);
  self->skipped_rows++;
  return TRUE;
}

static inline gboolean parse_row(CsvParser *self, const FlowCsvRow *row, GError **error) {
  if (!flow_appender_reserve_row(self->appender, error))
    return FALSE;
  if (G_UNLIKELY(flow_csv_table_starts_as_header(&self->table, row)))
    flow_csv_table_warn_if_header(&self->table, row);
  if (G_UNLIKELY(!flow_csv_table_is_well_formed(&self->table, row))) {
    if (!tolerate(self, row, -1, error))
      return FALSE;
    if (!can_pad(self, row))
      return skip_row(self);
    self->nulled_cells += self->table.n_columns - row->n_cells;
  }
  for (guint i = 0; i < self->table.n_columns; i++) {
    CellResult result = i < row->n_cells ? set_cell(self, row, i) : CELL_NULL;
    if (G_LIKELY(result == CELL_SET))
      continue;
    if (result == CELL_BAD && !tolerate(self, row, (gint)i, error))
      return FALSE;
    if (result == CELL_BAD && self->on_error == FLOW_ON_ERROR_SKIP)
      return skip_row(self);
    self->nulled_cells += result == CELL_BAD;
    if (!flow_appender_set_null(self->appender, i, error))
      return FALSE;
  }
  flow_appender_keep_row(self->appender);
  return TRUE;
}

static void report_faults(CsvParser *self) {
  if (self->skipped_rows || self->nulled_cells)
    flow_warn(&self->table.warner,
              "%s had faults. Rows skipped: %" G_GINT64_FORMAT ". Cells made null: %" G_GINT64_FORMAT ".",
              flow_csv_table_subject(&self->table), self->skipped_rows, self->nulled_cells);
  self->skipped_rows = self->nulled_cells = 0;
}

static gboolean parse(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  FlowCsvRow row;
  FlowCsvNext next = FLOW_CSV_NEXT_ROW;
  while (next == FLOW_CSV_NEXT_ROW && !flow_appender_is_full(self->appender)) {
    next = flow_csv_table_next(&self->table, &row, error);
    if (next == FLOW_CSV_NEXT_FAILED || (next == FLOW_CSV_NEXT_ROW && !parse_row(self, &row, error)))
      return FALSE;
  }
  if (next == FLOW_CSV_NEXT_HUNGRY && self->ended)
    report_faults(self);
  if (next == FLOW_CSV_NEXT_HUNGRY && !(flush && (self->appender->rows || !self->has_given_batch)))
    return TRUE;
  self->has_given_batch = TRUE;
  *batch = flow_appender_take(self->appender, error);
  return *batch != NULL;
}

static void resume(FlowParser *parser) {
  CsvParser *self = (CsvParser *)parser;
  self->ended = FALSE;
  flow_csv_table_resume(&self->table);
}

static void free_parser(FlowParser *parser) {
  CsvParser *self = (CsvParser *)parser;
  for (guint i = 0; self->columns && i < self->table.n_columns; i++)
    g_free(self->columns[i].first_string);
  g_free(self->columns);
  flow_csv_table_clear(&self->table);
  g_clear_pointer(&self->appender, flow_appender_free);
  flow_schema_unref(self->types);
  g_free(self);
}

FlowParser *flow_csv_parser_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  FlowSchema *types = flow_schema_from_string(options->types ? options->types : "", error);
  if (!types) {
    g_prefix_error(error, "In types: ");
    return NULL;
  }
  CsvParser *self = g_new(CsvParser, 1);
  *self = (CsvParser){.base = {feed, survey, conclude, parse, resume, free_parser},
                      .types = types,
                      .on_error = options->on_error,
                      .host = options->host,
                      .batch_rows = options->batch_rows};
  if (flow_csv_table_init(&self->table, format, options, error))
    return &self->base;
  free_parser(&self->base);
  return NULL;
}
