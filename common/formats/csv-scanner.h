/* Splits CSV into rows of cells, wherever its bytes are cut. Each byte is scanned once.
 *
 * Lines end in LF, CRLF or CR. A quote opens a cell only as its first byte; elsewhere in an unquoted cell it is text.
 */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Without a limit, an unclosed quote would hold the rest of a stream in memory. */
#define FLOW_CSV_MOST_ROW_MEBIBYTES 32

typedef struct {
  guint32 offset, length; /* in the row's text, with the quoting removed */
} FlowCsvCell;

/* Valid until the scanner is next used. At least 64 bytes after each cell are readable. */
typedef struct {
  const char *text;
  gsize size;
  const FlowCsvCell *cells;
  guint n_cells;
  gint64 line;       /* where it starts, from 1 */
  gint misquoted;    /* the first cell with text after its closing quote, or -1 */
  gboolean is_ascii; /* surely so, and with no NUL */
} FlowCsvRow;

typedef enum {
  FLOW_CSV_ROW,
  FLOW_CSV_HUNGRY,
  FLOW_CSV_UNCLOSED, /* the input ended within quotes; the row has the cells before that one */
  FLOW_CSV_TOO_LONG, /* likewise */
} FlowCsvScan;

typedef struct FlowCsvScanner FlowCsvScanner;

FlowCsvScanner *flow_csv_scanner_new(char separator);
void flow_csv_scanner_free(FlowCsvScanner *scanner);
/* At the start, or once it is hungry. Copies the bytes; a size of 0 ends the input. */
void flow_csv_scanner_feed(FlowCsvScanner *scanner, const guint8 *data, gsize size);
FlowCsvScan flow_csv_scanner_next(FlowCsvScanner *scanner, FlowCsvRow *row);

static inline gboolean flow_csv_is_quoted(const FlowCsvRow *row, guint index) {
  guint32 offset = row->cells[index].offset;
  return offset > 0 && row->text[offset - 1] == '"';
}

/* The line on which a cell starts. `index` may be past the last cell. */
gint64 flow_csv_cell_line(const FlowCsvRow *row, guint index);

G_END_DECLS
