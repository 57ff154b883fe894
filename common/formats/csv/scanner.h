/* Splits a round's text into rows of cells, and changes none of it. Vector comparisons list the places of separators,
 * quotes and line ends, and only those are visited.
 *
 * Lines end in LF, CRLF or CR. A quote opens a cell only if nothing but spaces is before it; elsewhere it is text. */
#pragma once

#include "common/formats/text/lanes.h"
#include "common/formats/text/notation.h"
#include "common/formats/text/rounds.h"

G_BEGIN_DECLS

enum {
  FLOW_CSV_QUOTED = 1,
  FLOW_CSV_DOUBLED = 2 /* it has quotes within it, each of them twice */,
  FLOW_CSV_FLAG_BITS = 2
};

/* Without the quotes around it. */
typedef struct {
  guint32 start;
  guint32 shape; /* the length, above the flags */
} FlowCsvCell;

static inline guint32 flow_csv_cell_length(FlowCsvCell cell) {
  return cell.shape >> FLOW_CSV_FLAG_BITS;
}

typedef struct {
  guint32 begin, end; /* its line end is at the second */
  guint32 n_cells;
  gint misquoted; /* the first cell with text after its closing quote, or -1 */
} FlowCsvRow;

enum { FLOW_CSV_WINDOW = 2048, FLOW_CSV_BLOCK = 64 };

typedef struct {
  const FlowRounds *rounds;
  char separator;
  guint32 at;            /* where the next row starts */
  gint64 lines;          /* that have ended before that */
  gboolean is_in_quotes; /* at the end of the text, once a row has proved not to be whole */

  guint32 scanned;
  const guint32 *mark, *last_mark; /* the places that are still to be visited */
  guint32 marks[FLOW_CSV_WINDOW + FLOW_CSV_BLOCK];
} FlowCsvScanner;

void flow_csv_scanner_start(FlowCsvScanner *scanner, const FlowRounds *rounds, char separator, gsize begin);

/* For flow_csv_scan_row(). The first lists more places, of which the last may be the end of the text. The second goes
 * on from a quote, the last place that was visited, to the end of its cell, and returns that place. */
const guint32 *flow_csv_scanner_refill(FlowCsvScanner *scanner);
guint32 flow_csv_scanner_pass_quote(FlowCsvScanner *scanner, FlowCsvCell *cell, FlowCsvRow *row);

FLOW_INLINED guint32 flow_csv_scanner_visit(FlowCsvScanner *scanner, const guint32 **mark) {
  if (G_UNLIKELY(*mark == scanner->last_mark))
    *mark = flow_csv_scanner_refill(scanner);
  return *(*mark)++;
}

/* Whether the quote that was visited last opens the cell at `start`, the next place closes it, and the cell ends there.
 */
FLOW_INLINED gboolean flow_csv_is_plainly_quoted(const FlowCsvScanner *scanner, const guint32 *mark, guint32 start) {
  const char *text = scanner->rounds->text;
  return mark[-1] == start && scanner->last_mark - mark >= 2 && text[mark[0]] == '"' && mark[1] == mark[0] + 1 &&
         text[mark[1]] != '"';
}

/* Stores up to `room` cells, and may overwrite one more. FALSE if the text ends first; the row then has the cells
 * before the unfinished one, and the scanner must be started again. */
FLOW_INLINED gboolean flow_csv_scan_row(FlowCsvScanner *scanner, FlowCsvCell *cells, guint32 room, FlowCsvRow *row) {
  const char *text = scanner->rounds->text;
  const guint32 *mark = scanner->mark;
  const char separator = scanner->separator;
  guint32 start = scanner->at;
  guint32 count = 0;
  char byte = separator;
  *row = (FlowCsvRow){.begin = start, .misquoted = -1};
  for (; byte == separator; count++) {
    guint32 place = flow_csv_scanner_visit(scanner, &mark);
    FlowCsvCell *cell = &cells[MIN(count, room)];
    byte = text[place];
    *cell = (FlowCsvCell){start, (place - start) << FLOW_CSV_FLAG_BITS};
    if (byte == '"' && flow_csv_is_plainly_quoted(scanner, mark, start)) {
      *cell = (FlowCsvCell){start + 1, (mark[0] - start - 1) << FLOW_CSV_FLAG_BITS | FLOW_CSV_QUOTED};
      place = mark[1];
      mark += 2;
      byte = text[place];
    } else if (G_UNLIKELY(byte == '"')) {
      scanner->mark = mark;
      row->n_cells = count;
      place = flow_csv_scanner_pass_quote(scanner, cell, row);
      mark = scanner->mark;
      byte = text[place];
    }
    start = place + 1;
  }
  row->end = start - 1;
  row->n_cells = count - (byte == '\0');
  if (G_UNLIKELY(byte == '\0'))
    return FALSE;
  if (byte == '\r' && text[start] == '\n')
    start = flow_csv_scanner_visit(scanner, &mark) + 1;
  scanner->mark = mark;
  scanner->at = start;
  scanner->lines++;
  return TRUE;
}

/* The cell's text with its quotes single, in `scratch` if they were not. */
const char *flow_csv_cell_undouble(const char *text, FlowCsvCell cell, GString *scratch, gsize *length);

/* The text of a cell as a string or a name has it. */
static inline const char *flow_csv_cell_text(const char *text, FlowCsvCell cell, gboolean trims, GString *scratch,
                                             gsize *length) {
  if (G_UNLIKELY(cell.shape & FLOW_CSV_DOUBLED))
    return flow_csv_cell_undouble(text, cell, scratch, length);
  text += cell.start;
  *length = flow_csv_cell_length(cell);
  if (trims && !(cell.shape & FLOW_CSV_QUOTED))
    flow_notation_trim(&text, length);
  return text;
}

/* Whether it has nothing but spaces, and no quotes. */
static inline gboolean flow_csv_cell_is_bare(const char *text, FlowCsvCell cell) {
  gsize length = flow_csv_cell_length(cell);
  text += cell.start;
  flow_notation_trim(&text, &length);
  return length == 0 && !(cell.shape & FLOW_CSV_QUOTED);
}

G_END_DECLS
