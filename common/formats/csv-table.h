/* CSV as a table of text: named columns and the rows below the header, without blank lines. It words the messages that
 * name a place in the input. */
#pragma once

#include "common/formats/csv-scanner.h"
#include "common/formats/format.h"

G_BEGIN_DECLS

typedef struct {
  char *location;
  char separator;
  gboolean separator_is_set, names_are_set, has_header;
  FlowWarner warner;

  FlowCsvScanner *scanner;
  gboolean is_past_start;
  gboolean is_known; /* the first row has been seen and checked */
  GStrv names;       /* before that, NULL unless the user gave them */
  guint n_columns;
  guint later_inputs; /* how many have followed the first */

  GStrv header;              /* the cells of the first input's, if there is one */
  guint32 first_cell_length; /* of those */
  gboolean has_seen_repeat;
} FlowCsvTable;

typedef enum {
  FLOW_CSV_NEXT_ROW,
  FLOW_CSV_NEXT_HUNGRY,
  FLOW_CSV_NEXT_FAILED,
} FlowCsvNext;

/* `table` is zeroed, and must be cleared even if this fails. Bytes are fed to its scanner. */
gboolean flow_csv_table_init(FlowCsvTable *table, const FlowFormat *format, const FlowFormatOptions *options,
                             GError **error);
void flow_csv_table_clear(FlowCsvTable *table);
/* Expects the first byte again, and keeps the names. */
void flow_csv_table_rewind(FlowCsvTable *table);
/* Expects the first byte of another input, whose header must agree with the first one's. */
void flow_csv_table_resume(FlowCsvTable *table);

/* Goes on from a scan that may have been anything but a plain row. */
FlowCsvNext flow_csv_table_settle(FlowCsvTable *table, FlowCsvScan scan, FlowCsvRow *row, GError **error);

/* The row may not be well formed. */
static inline FlowCsvNext flow_csv_table_next(FlowCsvTable *table, FlowCsvRow *row, GError **error) {
  FlowCsvScan scan = flow_csv_scanner_next(table->scanner, row);
  if (G_LIKELY(scan == FLOW_CSV_ROW && table->is_past_start && (row->n_cells > 1 || table->n_columns == 1)))
    return FLOW_CSV_NEXT_ROW;
  return flow_csv_table_settle(table, scan, row, error);
}

static inline gboolean flow_csv_table_is_well_formed(const FlowCsvTable *table, const FlowCsvRow *row) {
  return row->n_cells == table->n_columns && row->misquoted < 0;
}

/* A quick test, which few rows pass. */
static inline gboolean flow_csv_table_starts_as_header(const FlowCsvTable *table, const FlowCsvRow *row) {
  guint32 length = row->cells[0].length;
  return table->header && (length == table->first_cell_length) &
                              ((length == 0) | (row->text[row->cells[0].offset] == table->header[0][0]));
}

/* Files that were joined end to end have headers among their rows. It warns once. */
void flow_csv_table_warn_if_header(FlowCsvTable *table, const FlowCsvRow *row);

static inline gboolean flow_csv_is_utf8(const FlowCsvRow *row, guint index) {
  return row->is_ascii || g_utf8_validate_len(row->text + row->cells[index].offset, row->cells[index].length, NULL);
}

/* The file's name, or words for an input that has none, to open a sentence. */
const char *flow_csv_table_subject(const FlowCsvTable *table);
/* As `At line 3, column 2 ('fare') of trips.csv: 'the text'`. */
char *flow_csv_table_describe_cell(const FlowCsvTable *table, const FlowCsvRow *row, guint index);
/* Say why a row is not well formed, or that a cell is not UTF-8. Both return FALSE. */
gboolean flow_csv_table_fail_form(const FlowCsvTable *table, const FlowCsvRow *row, GError **error);
gboolean flow_csv_table_fail_utf8(const FlowCsvTable *table, const FlowCsvRow *row, guint index, GError **error);

G_END_DECLS
