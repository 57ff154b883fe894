#include "common/formats/csv-table.h"

#include "common/formats/csv-header.h"
#include "common/formats/escape.h"
#include "common/formats/guess.h"
#include "common/types/error.h"

enum { MOST_COLUMNS = 65536 };

gboolean flow_csv_table_init(FlowCsvTable *table, const FlowFormat *format, const FlowFormatOptions *options,
                             GError **error) {
  if (!flow_csv_find_separator(format, options, &table->separator, error))
    return FALSE;
  table->location = options->location ? g_filename_display_name(options->location) : NULL;
  table->separator_is_set = options->separator != NULL;
  table->names_are_set = options->names != NULL;
  table->has_header = options->header;
  table->warner = options->warner;
  table->scanner = flow_csv_scanner_new(table->separator);
  if (!options->names)
    return TRUE;
  table->names = flow_csv_split_names(options->names, error);
  table->n_columns = table->names ? g_strv_length(table->names) : 0;
  return table->names != NULL;
}

void flow_csv_table_clear(FlowCsvTable *table) {
  g_clear_pointer(&table->location, g_free);
  g_clear_pointer(&table->scanner, flow_csv_scanner_free);
  g_clear_pointer(&table->names, g_strfreev);
  g_clear_pointer(&table->header, g_strfreev);
}

void flow_csv_table_rewind(FlowCsvTable *table) {
  flow_csv_scanner_free(table->scanner);
  table->scanner = flow_csv_scanner_new(table->separator);
  table->is_past_start = FALSE;
}

void flow_csv_table_resume(FlowCsvTable *table) {
  flow_csv_table_rewind(table);
  g_free(table->location);
  table->location = g_strdup_printf("input %u", ++table->later_inputs + 1);
}

const char *flow_csv_table_subject(const FlowCsvTable *table) {
  return table->location ? table->location : "The input";
}

static char *describe_place(const FlowCsvTable *table, const FlowCsvRow *row, guint index) {
  GString *place = g_string_new(NULL);
  g_string_printf(place, "At line %" G_GINT64_FORMAT ", column %u", flow_csv_cell_line(row, index), index + 1);
  if (table->names && index < table->n_columns) {
    g_autofree char *name = flow_escape_quote(table->names[index], strlen(table->names[index]));
    g_string_append_printf(place, " (%s)", name);
  }
  if (table->location)
    g_string_append_printf(place, " of %s", table->location);
  return g_string_free(place, FALSE);
}

char *flow_csv_table_describe_cell(const FlowCsvTable *table, const FlowCsvRow *row, guint index) {
  g_autofree char *place = describe_place(table, row, index);
  g_autofree char *text = flow_escape_quote(row->text + row->cells[index].offset, row->cells[index].length);
  return g_strdup_printf("%s: %s", place, text);
}

gboolean flow_csv_table_fail_form(const FlowCsvTable *table, const FlowCsvRow *row, GError **error) {
  guint index = row->misquoted >= 0 ? (guint)row->misquoted : MIN(row->n_cells, table->n_columns);
  g_autofree char *place = describe_place(table, row, index);
  if (row->misquoted >= 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s: text follows the closing quote. A quote within quotes must be doubled.", place);
  gboolean may_have_title = table->has_header && row->n_cells > 2 * table->n_columns;
  return flow_fail(error, FLOW_ERROR_DATA, "%s: the row is too %s, with %u cell%s where the table has %u.%s", place,
                   row->n_cells < table->n_columns ? "short" : "long", row->n_cells, row->n_cells == 1 ? "" : "s",
                   table->n_columns, may_have_title ? " The header must come first: is there a title above it?" : "");
}

gboolean flow_csv_table_fail_utf8(const FlowCsvTable *table, const FlowCsvRow *row, guint index, GError **error) {
  g_autofree char *cell = flow_csv_table_describe_cell(table, row, index);
  if (memchr(row->text + row->cells[index].offset, '\0', row->cells[index].length))
    return flow_fail(error, FLOW_ERROR_DATA, "%s holds a NUL byte, so it is not text.", cell);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "%s is not UTF-8 text. Convert the input, perhaps with `iconv -f WINDOWS-1252 -t UTF-8`.", cell);
}

static gboolean fail_unfinished(const FlowCsvTable *table, FlowCsvScan scan, const FlowCsvRow *row, GError **error) {
  g_autofree char *place = describe_place(table, row, row->n_cells);
  if (scan == FLOW_CSV_UNCLOSED)
    return flow_fail(error, FLOW_ERROR_DATA, "%s: the quote that opens this cell is never closed.", place);
  return flow_fail(error, FLOW_ERROR_DATA, "%s: the row is longer than %d MiB. Is a closing quote missing?", place,
                   FLOW_CSV_MOST_ROW_MEBIBYTES);
}

static gboolean check_encoding(const FlowCsvTable *table, const FlowCsvRow *row, GError **error) {
  const char *encoding = flow_csv_detect_encoding(row, table->separator);
  return !encoding || flow_fail(error, FLOW_ERROR_DATA, "%s is not CSV in UTF-8: it is %s.",
                                flow_csv_table_subject(table), encoding);
}

void flow_csv_table_warn_if_header(FlowCsvTable *table, const FlowCsvRow *row) {
  if (table->has_seen_repeat || !flow_csv_table_is_well_formed(table, row) ||
      flow_csv_find_difference(row, table->header) >= 0)
    return;
  table->has_seen_repeat = TRUE;
  g_autofree char *place = describe_place(table, row, 0);
  flow_warn(&table->warner,
            "%s: the header comes again, and is read as a row. To read several files as one table, join them with "
            "concat.",
            place);
}

static gboolean check_later_header(const FlowCsvTable *table, const FlowCsvRow *row, GError **error) {
  if (!flow_csv_table_is_well_formed(table, row))
    return flow_csv_table_fail_form(table, row, error);
  gint index = table->names_are_set || !table->header ? -1 : flow_csv_find_difference(row, table->header);
  if (index < 0)
    return TRUE;
  g_autofree char *cell = flow_csv_table_describe_cell(table, row, index);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "%s differs from the first input's header. Give each input a decoder of its own, or set names to "
                   "match the columns by position.",
                   cell);
}

static gboolean check_header(const FlowCsvTable *table, const FlowCsvRow *row, GError **error) {
  if (table->names && !flow_csv_table_is_well_formed(table, row))
    return flow_csv_table_fail_form(table, row, error);
  for (guint i = 0; i < row->n_cells && !table->names; i++)
    if (!flow_csv_is_utf8(row, i))
      return flow_csv_table_fail_utf8(table, row, i, error);
  if (flow_csv_looks_like_data(row, table->names_are_set))
    flow_warn(&table->warner, "%s starts with values, which are taken as its header. If it has none, set header=false.",
              flow_csv_table_subject(table));
  return TRUE;
}

static gboolean learn_columns(FlowCsvTable *table, const FlowCsvRow *row, GError **error) {
  const char *other = table->separator_is_set ? NULL : flow_csv_detect_separator(row, table->separator);
  if (other)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s seems to have another separator, judging by line %" G_GINT64_FORMAT
                     ". Set separator=%s (or, if it has one column, any other).",
                     flow_csv_table_subject(table), row->line, other);
  if (row->misquoted >= 0 && !table->names)
    return flow_csv_table_fail_form(table, row, error);
  if (row->n_cells > MOST_COLUMNS)
    return flow_fail(error, FLOW_ERROR_DATA, "%s has %u columns, and the limit is %d.", flow_csv_table_subject(table),
                     row->n_cells, MOST_COLUMNS);
  if (table->has_header && !check_header(table, row, error))
    return FALSE;
  if (!table->names) {
    table->names = flow_csv_name_columns(row, table->has_header);
    table->n_columns = row->n_cells;
  }
  if (table->has_header) {
    table->header = flow_csv_copy_cells(row);
    table->first_cell_length = row->cells[0].length;
  }
  table->is_known = TRUE;
  return TRUE;
}

/* In a table of one column, an empty line is how a null is written. */
static gboolean is_blank_line(const FlowCsvTable *table, const FlowCsvRow *row) {
  if (row->n_cells > 1 || (table->n_columns == 1 && (table->is_past_start || !table->has_header)))
    return FALSE;
  const char *text = row->text;
  gsize length = row->size;
  flow_guess_trim(&text, &length);
  return length == 0;
}

static gboolean check_scan(FlowCsvTable *table, FlowCsvScan scan, const FlowCsvRow *row, GError **error) {
  if (!table->is_past_start && !check_encoding(table, row, error))
    return FALSE;
  if (scan != FLOW_CSV_ROW)
    return fail_unfinished(table, scan, row, error);
  return table->is_known || learn_columns(table, row, error);
}

FlowCsvNext flow_csv_table_settle(FlowCsvTable *table, FlowCsvScan scan, FlowCsvRow *row, GError **error) {
  for (; scan != FLOW_CSV_HUNGRY; scan = flow_csv_scanner_next(table->scanner, row)) {
    if (scan == FLOW_CSV_ROW && is_blank_line(table, row))
      continue;
    if (!check_scan(table, scan, row, error))
      return FLOW_CSV_NEXT_FAILED;
    gboolean is_header = table->has_header && !table->is_past_start;
    table->is_past_start = TRUE;
    if (!is_header)
      return FLOW_CSV_NEXT_ROW;
    if (table->later_inputs && !check_later_header(table, row, error))
      return FLOW_CSV_NEXT_FAILED;
  }
  return FLOW_CSV_NEXT_HUNGRY;
}
