#include "common/formats/csv/scanner.h"

#include "common/formats/text/lanes.h"

void flow_csv_scanner_start(FlowCsvScanner *scanner, const FlowRounds *rounds, char separator, gsize begin) {
  scanner->rounds = rounds;
  scanner->separator = separator;
  scanner->at = scanner->scanned = (guint32)begin;
  scanner->lines = 0;
  scanner->is_in_quotes = FALSE;
  scanner->mark = scanner->last_mark = scanner->marks;
}

FLOW_INLINED guint64 mark_block(const char *text, char separator) {
  guint64 marks = 0;
#pragma GCC unroll 4
  for (gsize lane = 0; lane < FLOW_CSV_BLOCK; lane += FLOW_LANES) {
    FlowLanes bytes = flow_lanes_load(text + lane);
    FlowLanes special = (bytes == (gint8)separator) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
    marks |= (guint64)flow_lanes_bits(special) << lane;
  }
  return marks;
}

/* Several at a time, wanted or not: a loop of exactly the right length would be mispredicted in every block. */
FLOW_INLINED guint32 *list_marks(guint32 *list, guint32 block, guint64 marks) {
  enum { AT_ONCE = 6 };
  guint32 *end = list + __builtin_popcountll(marks);
  do {
#pragma GCC unroll 6
    for (int i = 0; i < AT_ONCE; i++, marks &= marks - 1)
      *list++ = block + (guint32)__builtin_ctzll(marks | G_GUINT64_CONSTANT(1) << (FLOW_CSV_BLOCK - 1));
  } while (marks);
  return end;
}

/* The padding after the text has no marks. */
FLOW_WITH_CLONES const guint32 *flow_csv_scanner_refill(FlowCsvScanner *scanner) {
  const char *text = scanner->rounds->text;
  const guint32 size = (guint32)scanner->rounds->size;
  const char separator = scanner->separator;
  guint32 *list = scanner->marks;
  guint32 block = scanner->scanned;
  while (list == scanner->marks && block < size)
    for (guint32 end = MIN(block + FLOW_CSV_WINDOW, size); block < end; block += FLOW_CSV_BLOCK)
      list = list_marks(list, block, mark_block(text + block, separator));
  if (list == scanner->marks)
    *list++ = size;
  scanner->scanned = block;
  scanner->last_mark = list;
  return scanner->marks;
}

static inline guint32 visit(FlowCsvScanner *scanner) {
  return flow_csv_scanner_visit(scanner, &scanner->mark);
}

static inline guint32 pass_quotes_as_text(FlowCsvScanner *scanner, guint32 place) {
  while (scanner->rounds->text[place] == '"')
    place = visit(scanner);
  return place;
}

static inline gboolean are_spaces(const char *text, guint32 begin, guint32 end) {
  while (begin < end && flow_notation_is_space(text[begin]))
    begin++;
  return begin == end;
}

guint32 flow_csv_scanner_pass_quote(FlowCsvScanner *scanner, FlowCsvCell *cell, FlowCsvRow *row) {
  const char *text = scanner->rounds->text;
  guint32 opening = scanner->mark[-1];
  if (!are_spaces(text, cell->start, opening)) {
    guint32 end = pass_quotes_as_text(scanner, opening);
    cell->shape = (end - cell->start) << FLOW_CSV_FLAG_BITS;
    return end;
  }
  guint32 flags = FLOW_CSV_QUOTED;
  guint32 place = visit(scanner);
  for (; text[place] != '"' || text[place + 1] == '"'; place = visit(scanner)) {
    if (text[place] == '"') {
      flags |= FLOW_CSV_DOUBLED;
      visit(scanner);
    } else if (text[place] == '\0') {
      scanner->is_in_quotes = TRUE;
      return place;
    } else {
      scanner->lines += text[place] == '\r' || (text[place] == '\n' && text[place - 1] != '\r');
    }
  }
  *cell = (FlowCsvCell){opening + 1, (place - opening - 1) << FLOW_CSV_FLAG_BITS | flags};
  guint32 end = pass_quotes_as_text(scanner, visit(scanner));
  if (!are_spaces(text, place + 1, end) && row->misquoted < 0)
    row->misquoted = (gint)row->n_cells;
  return end;
}

const char *flow_csv_cell_undouble(const char *text, FlowCsvCell cell, GString *scratch, gsize *length) {
  char *single = g_string_set_size(scratch, flow_csv_cell_length(cell))->str;
  text += cell.start;
  *length = 0;
  for (guint32 at = 0; at < flow_csv_cell_length(cell); at += text[at] == '"' ? 2 : 1)
    single[(*length)++] = text[at];
  return single;
}
