#include "common/formats/csv/messages.h"

#include "common/formats/escape.h"
#include "common/types/error.h"

FlowCsvFault flow_csv_fault_of_form(const FlowCsvRow *row, const FlowCsvCell *cells, guint width) {
  gboolean is_misquoted = row->misquoted >= 0 && (guint)row->misquoted < width;
  guint column = is_misquoted ? (guint)row->misquoted : MIN(row->n_cells, width);
  return (FlowCsvFault){is_misquoted ? FLOW_CSV_FAULT_MISQUOTED : FLOW_CSV_FAULT_WIDTH, column, row->n_cells,
                        .cell.start = is_misquoted ? cells[column].start : row->end};
}

gint64 flow_csv_line_at(const FlowCsvTable *table, gsize offset) {
  return table->rounds.line + flow_rounds_count_lines(&table->rounds, 0, offset);
}

char *flow_csv_describe_place(const FlowCsvTable *table, guint column, gsize offset) {
  GString *place = g_string_new(NULL);
  g_string_printf(place, "At line %" G_GINT64_FORMAT ", column %u", flow_csv_line_at(table, offset), column + 1);
  if (table->names && column < table->n_columns) {
    g_autofree char *name = flow_escape_quote(table->names[column], strlen(table->names[column]));
    g_string_append_printf(place, " (%s)", name);
  }
  if (table->rounds.input->name)
    g_string_append_printf(place, " of %s", table->rounds.input->name);
  return g_string_free(place, FALSE);
}

char *flow_csv_describe_cell(const FlowCsvTable *table, guint column, FlowCsvCell cell) {
  g_autofree char *place = flow_csv_describe_place(table, column, cell.start);
  g_autoptr(GString) scratch = g_string_new(NULL);
  gsize length = 0;
  const char *text = flow_csv_cell_text(table->rounds.text, cell, table->settings.trims, scratch, &length);
  g_autofree char *shown = flow_escape_quote(text, length);
  return g_strdup_printf("%s: %s", place, shown);
}

static const char *advise_on_width(const FlowCsvTable *table, const FlowCsvFault *fault) {
  enum { NEAR_THE_TOP = 20 };
  gint64 line = flow_csv_line_at(table, fault->cell.start);
  if (table->settings.names && line == 1)
    return " names must name every column, and keep can then choose some. If there is a title above the table, set "
           "skip-lines.";
  if (fault->n_cells < table->n_columns || line > NEAR_THE_TOP)
    return "";
  if (table->n_columns == 1 && fault->n_cells == 2 && table->shape.separator == ',')
    return " If there is a title above the table, set skip-lines; if it is one column with commas, set "
           "separator=\";\".";
  return fault->n_cells >= 2 * table->n_columns ? " If there is a title above the table, set skip-lines." : "";
}

static gboolean fail_cell(const FlowCsvTable *table, const FlowCsvFault *fault, GError **error) {
  g_autofree char *cell = flow_csv_describe_cell(table, fault->column, fault->cell);
  if (fault->kind == FLOW_CSV_FAULT_HEADER)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s differs from the first input's header. Read each input with an element of its own, or set "
                     "names to match the columns by position.",
                     cell);
  if (memchr(table->rounds.text + fault->cell.start, '\0', flow_csv_cell_length(fault->cell)))
    return flow_fail(error, FLOW_ERROR_DATA, "%s holds a NUL byte, so it is not text.", cell);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "%s is not UTF-8. If none of the input is, set encoding, as to windows-1252.", cell);
}

gboolean flow_csv_fail(const FlowCsvTable *table, const FlowCsvFault *fault, GError **error) {
  g_autofree char *place = flow_csv_describe_place(table, fault->column, fault->cell.start);
  switch (fault->kind) {
  case FLOW_CSV_FAULT_WIDTH:
    return flow_fail(error, FLOW_ERROR_DATA, "%s: the row is too %s, with %u cell%s where the table has %u.%s", place,
                     fault->n_cells < table->n_columns ? "short" : "long", fault->n_cells,
                     fault->n_cells == 1 ? "" : "s", table->n_columns, advise_on_width(table, fault));
  case FLOW_CSV_FAULT_MISQUOTED:
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s: text follows the closing quote. A quote within quotes must be doubled.", place);
  case FLOW_CSV_FAULT_UNCLOSED:
    return flow_fail(error, FLOW_ERROR_DATA, "%s: the quote that opens this cell is never closed.", place);
  case FLOW_CSV_FAULT_OVERLONG:
    return flow_fail(error, FLOW_ERROR_DATA, "%s: the row is longer than %d MiB. Is a closing quote missing?", place,
                     FLOW_MOST_ROW_MEBIBYTES);
  default: return fail_cell(table, fault, error);
  }
}

gboolean flow_csv_check_unfinished(const FlowCsvTable *table, GError **error) {
  g_autofree FlowCsvScanner *scanner = g_new(FlowCsvScanner, 1);
  flow_csv_scanner_start(scanner, &table->rounds, table->shape.separator, 0);
  FlowCsvCell last;
  FlowCsvRow row;
  while (flow_csv_scan_row(scanner, &last, 0, &row))
    continue;
  gboolean is_overlong = row.end - row.begin > (gsize)FLOW_MOST_ROW_MEBIBYTES << 20;
  if (!is_overlong && !(table->rounds.is_final && scanner->is_in_quotes))
    return TRUE;
  FlowCsvFault fault = {is_overlong ? FLOW_CSV_FAULT_OVERLONG : FLOW_CSV_FAULT_UNCLOSED, row.n_cells, .cell = last};
  return flow_csv_fail(table, &fault, error);
}
