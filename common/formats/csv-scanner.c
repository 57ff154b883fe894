/* Vector comparisons mark the separators, quotes and line ends in a block of 64 bytes, and only those are visited. */
#include "common/formats/csv-scanner.h"

#include "common/formats/lanes.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define MOST_ROW_SIZE ((gsize)FLOW_CSV_MOST_ROW_MEBIBYTES * 1024 * 1024)

enum { BLOCK = 64, MARK_SIZE = sizeof BYTE_ORDER_MARK - 1, PADDING_BYTE = 'x' };

typedef enum {
  UNQUOTED,
  QUOTED,
  CLOSED, /* unless the next byte is a second quote */
} Quoting;

/* Places are offsets into `text`, which holds the row in progress and what follows it. */
struct FlowCsvScanner {
  char separator;
  char *text;
  gsize size, capacity;
  guint64 total_size;
  gboolean ended;

  gsize block, scanned; /* the block that `marks` describes starts at one and ends at the other */
  guint64 marks;        /* those not visited yet */
  gsize ascii_from;

  gsize row_start, cell_start;
  FlowCsvCell *cells;
  guint n_cells, cell_capacity;
  gint misquoted;
  Quoting quoting;
  gsize closing_quote;
  gboolean has_doubled_quote;
  gboolean follows_return; /* the last row ended in CR, so an LF that comes first is part of that line end */
  gint64 line, quoted_lines;
};

FlowCsvScanner *flow_csv_scanner_new(char separator) {
  FlowCsvScanner *scanner = g_new(FlowCsvScanner, 1);
  *scanner = (FlowCsvScanner){.separator = separator, .misquoted = -1, .line = 1};
  return scanner;
}

void flow_csv_scanner_free(FlowCsvScanner *scanner) {
  g_free(scanner->text);
  g_free(scanner->cells);
  g_free(scanner);
}

static void discard_finished_rows(FlowCsvScanner *scanner) {
  gsize finished = scanner->row_start;
  if (finished == 0)
    return;
  scanner->size -= finished;
  memmove(scanner->text, scanner->text + finished, scanner->size);
  scanner->scanned -= finished;
  scanner->row_start = 0;
  scanner->cell_start -= finished;
  scanner->closing_quote -= MIN(scanner->closing_quote, finished);
  scanner->ascii_from -= MIN(scanner->ascii_from, finished);
}

static void append(FlowCsvScanner *scanner, const void *data, gsize size) {
  if (scanner->size + size + BLOCK > scanner->capacity) {
    scanner->capacity = 2 * scanner->size + size + BLOCK;
    scanner->text = g_realloc(scanner->text, scanner->capacity);
  }
  memcpy(scanner->text + scanner->size, data, size);
  scanner->size += size;
  memset(scanner->text + scanner->size, PADDING_BYTE, BLOCK);
}

void flow_csv_scanner_feed(FlowCsvScanner *scanner, const guint8 *data, gsize size) {
  discard_finished_rows(scanner);
  if (size == 0) {
    scanner->ended = TRUE;
    if (scanner->size > 0)
      append(scanner, "\n", 1);
    return;
  }
  gboolean may_hold_mark = scanner->total_size < MARK_SIZE && scanner->total_size == scanner->size;
  append(scanner, data, size);
  scanner->total_size += size;
  if (may_hold_mark && memcmp(scanner->text, BYTE_ORDER_MARK, MARK_SIZE) == 0)
    scanner->row_start = scanner->cell_start = scanner->scanned = MARK_SIZE;
}

static inline guint64 mark_next_block(FlowCsvScanner *scanner) {
  guint64 marks = 0;
  FlowLanes unusual = {0};
  scanner->block = scanner->scanned;
#pragma GCC unroll 4
  for (gsize lane = 0; lane < BLOCK; lane += FLOW_LANES) {
    FlowLanes bytes = flow_lanes_load(scanner->text + scanner->block + lane);
    FlowLanes special = (bytes == (gint8)scanner->separator) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
    marks |= (guint64)flow_lanes_bits(special) << lane;
    unusual |= bytes < 1;
  }
  scanner->scanned = MIN(scanner->block + BLOCK, scanner->size);
  if (flow_lanes_bits(unusual))
    scanner->ascii_from = scanner->scanned;
  return marks;
}

static guint32 undouble_quotes(char *text, guint32 length) {
  guint32 kept = 0;
  for (guint32 i = 0; i < length; i += text[i] == '"' ? 2 : 1)
    text[kept++] = text[i];
  return kept;
}

static void unquote_cell(FlowCsvScanner *scanner, FlowCsvCell *cell, gsize end) {
  if (end != scanner->closing_quote + 1 && scanner->misquoted < 0)
    scanner->misquoted = (gint)scanner->n_cells;
  cell->offset++;
  cell->length = (guint32)(scanner->closing_quote - scanner->cell_start - 1);
  if (scanner->has_doubled_quote)
    cell->length = undouble_quotes(scanner->text + scanner->cell_start + 1, cell->length);
  scanner->quoting = UNQUOTED;
  scanner->has_doubled_quote = FALSE;
}

static inline void end_cell(FlowCsvScanner *scanner, gsize end) {
  if (G_UNLIKELY(scanner->n_cells == scanner->cell_capacity)) {
    scanner->cell_capacity = 2 * scanner->cell_capacity + BLOCK;
    scanner->cells = g_renew(FlowCsvCell, scanner->cells, scanner->cell_capacity);
  }
  FlowCsvCell *cell = &scanner->cells[scanner->n_cells];
  *cell = (FlowCsvCell){(guint32)(scanner->cell_start - scanner->row_start), (guint32)(end - scanner->cell_start)};
  if (scanner->quoting == CLOSED)
    unquote_cell(scanner, cell, end);
  scanner->n_cells++;
  scanner->cell_start = end + 1;
}

static inline void visit_quote(FlowCsvScanner *scanner, gsize at) {
  if (scanner->quoting == QUOTED) {
    scanner->quoting = CLOSED;
    scanner->closing_quote = at;
  } else if (at == scanner->cell_start) {
    scanner->quoting = QUOTED;
  } else if (scanner->quoting == CLOSED && at == scanner->closing_quote + 1) {
    scanner->quoting = QUOTED;
    scanner->has_doubled_quote = TRUE;
  }
}

/* Within quotes, so there is a byte before it. */
static inline gboolean starts_line_end(const char *byte) {
  return *byte == '\r' || (*byte == '\n' && byte[-1] != '\r');
}

static inline void describe_row(const FlowCsvScanner *scanner, gsize end, FlowCsvRow *row) {
  *row = (FlowCsvRow){.text = scanner->text + scanner->row_start,
                      .size = end - scanner->row_start,
                      .cells = scanner->cells,
                      .n_cells = scanner->n_cells,
                      .line = scanner->line,
                      .misquoted = scanner->misquoted,
                      .is_ascii = scanner->row_start >= scanner->ascii_from};
}

static inline void start_row(FlowCsvScanner *scanner, gsize line_end) {
  scanner->row_start = scanner->cell_start = line_end + 1;
  scanner->follows_return = scanner->text[line_end] == '\r';
  scanner->n_cells = 0;
  scanner->misquoted = -1;
}

static FlowCsvScan run_out(const FlowCsvScanner *scanner, FlowCsvRow *row) {
  gboolean is_unclosed = scanner->ended && scanner->quoting == QUOTED;
  if (!is_unclosed && scanner->size - scanner->row_start <= MOST_ROW_SIZE)
    return FLOW_CSV_HUNGRY;
  describe_row(scanner, scanner->size, row);
  return is_unclosed ? FLOW_CSV_UNCLOSED : FLOW_CSV_TOO_LONG;
}

FlowCsvScan flow_csv_scanner_next(FlowCsvScanner *scanner, FlowCsvRow *row) {
  for (guint64 marks = scanner->marks;; marks &= marks - 1) {
    while (!marks) {
      if (scanner->scanned == scanner->size) {
        scanner->marks = 0;
        return run_out(scanner, row);
      }
      marks = mark_next_block(scanner);
    }
    gsize at = scanner->block + (gsize)__builtin_ctzll(marks);
    char byte = scanner->text[at];
    if (byte == '"') {
      visit_quote(scanner, at);
    } else if (scanner->quoting == QUOTED) {
      scanner->quoted_lines += starts_line_end(scanner->text + at);
    } else if (byte == scanner->separator) {
      end_cell(scanner, at);
    } else if (at == scanner->row_start && byte == '\n' && scanner->follows_return) {
      start_row(scanner, at);
    } else {
      end_cell(scanner, at);
      describe_row(scanner, at, row);
      start_row(scanner, at);
      scanner->line += 1 + scanner->quoted_lines;
      scanner->quoted_lines = 0;
      scanner->marks = marks & (marks - 1);
      return row->size > MOST_ROW_SIZE ? FLOW_CSV_TOO_LONG : FLOW_CSV_ROW;
    }
  }
}

gint64 flow_csv_cell_line(const FlowCsvRow *row, guint index) {
  gint64 line = row->line;
  for (guint i = 0; i < MIN(index, row->n_cells); i++)
    for (guint32 at = 0; at < row->cells[i].length; at++)
      line += starts_line_end(row->text + row->cells[i].offset + at);
  return line;
}
