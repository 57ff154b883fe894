#include "common/formats/csv/rows.h"

/* A slab and its text stay in the nearest cache. */
enum { SLAB_CELLS = 1024, LEAST_ROWS = 4 };

FlowCsvSlab *flow_csv_slab_new(const FlowCsvTable *table) {
  FlowCsvSlab *slab = g_new(FlowCsvSlab, 1);
  slab->table = table;
  slab->most_rows = MAX(SLAB_CELLS / table->n_columns, LEAST_ROWS);
  slab->cells = g_new(FlowCsvCell, (gsize)slab->most_rows * (table->n_columns + 1) + 1);
  return slab;
}

void flow_csv_slab_free(FlowCsvSlab *slab) {
  g_free(slab->cells);
  g_free(slab);
}

void flow_csv_slab_start(FlowCsvSlab *slab, FlowStretch *stretch, FlowCsvFindings *findings, gint64 most_rows) {
  *findings = (FlowCsvFindings){0};
  slab->stretch = stretch;
  slab->findings = findings;
  slab->rows_left = most_rows;
  slab->stride = slab->table->shape.n_cells;
  slab->has_more = TRUE;
  flow_csv_scanner_start(&slab->scanner, &slab->table->rounds, slab->table->shape.separator, stretch->begin);
}

static gboolean are_bare(const char *text, const FlowCsvCell *cells, guint first, guint end) {
  while (first < end && flow_csv_cell_is_bare(text, cells[first]))
    first++;
  return first >= end;
}

static gboolean keep_blank_row(FlowCsvSlab *slab, const FlowCsvRow *row) {
  const FlowCsvTable *table = slab->table;
  if (table->settings.keeps_blank_rows == FLOW_NO)
    return FALSE;
  /* In a table of one column, an empty line is how a null is written. */
  if (table->n_columns == 1)
    return TRUE;
  if (row->n_cells > 1 && !slab->findings->blank_row)
    slab->findings->blank_row = row->begin + 1;
  return row->n_cells > 1;
}

static gboolean keep_faulty_row(FlowCsvSlab *slab, const FlowCsvRow *row, const FlowCsvCell *cells) {
  const FlowCsvTable *table = slab->table;
  FlowCsvFindings *findings = slab->findings;
  gboolean is_fatal = table->settings.on_error == FLOW_ON_ERROR_FAIL;
  flow_csv_fault_note(is_fatal ? &findings->fatal : &findings->first_tolerated,
                      flow_csv_fault_of_form(row, cells, table->n_columns));
  slab->has_more = !is_fatal;
  gboolean is_padded =
      table->settings.on_error == FLOW_ON_ERROR_NULL && row->n_cells < table->n_named && row->misquoted < 0;
  findings->tally.nulled_cells += is_padded ? table->n_named - row->n_cells : 0;
  findings->tally.skipped_rows += !is_padded;
  return is_padded;
}

static gboolean repeats_header(const FlowCsvTable *table, const FlowCsvCell *cells) {
  for (guint i = 0; i < table->n_named; i++) {
    const char *text = table->rounds.text + cells[i].start;
    gsize length = flow_csv_cell_length(cells[i]);
    if (table->settings.trims)
      flow_notation_trim(&text, &length);
    if (length != strlen(table->header[i]) || memcmp(text, table->header[i], length) != 0)
      return FALSE;
  }
  return TRUE;
}

/* For a row that may be anything but a plain one. Returns whether it is kept. */
static gboolean settle_row(FlowCsvSlab *slab, const FlowCsvRow *row, FlowCsvCell *cells) {
  const FlowCsvTable *table = slab->table;
  const char *text = table->rounds.text;
  guint stored = MIN(row->n_cells, slab->stride + 1);
  for (guint i = stored; i < slab->stride; i++)
    cells[i] = (FlowCsvCell){row->end, 0};
  if (are_bare(text, cells, 0, stored) && row->n_cells <= slab->stride)
    return keep_blank_row(slab, row);
  if (row->misquoted >= 0 || row->n_cells < table->n_named || row->n_cells > slab->stride ||
      !are_bare(text, cells, table->n_columns, stored))
    return keep_faulty_row(slab, row, cells);
  if (table->header && !slab->findings->repeated_header && repeats_header(table, cells))
    slab->findings->repeated_header = row->begin + 1;
  return TRUE;
}

/* Two bytes that few rows but a repeat of the header start with, as a mask and a value. */
static guint16 get_header_opening(const FlowCsvTable *table, guint16 *mask) {
  const char *name = table->header ? table->header[0] : "";
  *mask = !*name ? 0 : name[1] ? G_MAXUINT16 : G_MAXUINT8;
  return *name ? (guint16)((guchar)name[0] | (guchar)name[1] << 8) : 1;
}

FLOW_WITH_CLONES static void fill(FlowCsvSlab *slab, guint most_rows) {
  const FlowCsvTable *table = slab->table;
  const char *text = table->rounds.text;
  const guint stride = slab->stride;
  const gboolean has_spare_cell = stride > table->n_columns;
  const gsize limit = slab->stretch->limit;
  guint16 mask = 0;
  const guint16 header_opening = get_header_opening(table, &mask);
  FlowCsvScanner *scanner = &slab->scanner;
  FlowCsvCell *cells = slab->cells;
  guint count = 0;
  while (count < most_rows && scanner->at < limit) {
    FlowCsvRow row;
    gint64 lines = scanner->lines;
    if (!flow_csv_scan_row(scanner, cells, stride, &row)) {
      scanner->lines = lines;
      slab->has_more = FALSE;
      break;
    }
    guint16 opening = 0;
    memcpy(&opening, text + cells[0].start, sizeof opening);
    gboolean is_full = row.n_cells == stride && !(has_spare_cell && cells[stride - 1].shape);
    gboolean is_plain =
        is_full & (row.misquoted < 0) & (flow_csv_cell_length(cells[0]) > 0) & ((opening & mask) != header_opening);
    if (G_LIKELY(is_plain) || settle_row(slab, &row, cells)) {
      cells += stride;
      count++;
    } else if (!slab->has_more) {
      break;
    }
  }
  slab->n_rows = count;
}

gboolean flow_csv_slab_next(FlowCsvSlab *slab) {
  FlowStretch *stretch = slab->stretch;
  stretch->is_last = slab->findings->fatal.kind != FLOW_CSV_FAULT_NONE || slab->rows_left == 0;
  if (!slab->has_more || stretch->is_last)
    return FALSE;
  fill(slab, (guint)MIN(slab->most_rows, slab->rows_left));
  slab->rows_left -= slab->n_rows;
  slab->findings->rows += slab->n_rows;
  slab->findings->is_in_quotes = slab->scanner.is_in_quotes;
  stretch->end = slab->scanner.at;
  stretch->lines = slab->scanner.lines;
  stretch->is_last = slab->findings->fatal.kind != FLOW_CSV_FAULT_NONE;
  return slab->n_rows > 0;
}

/* Within a quoted cell, the next quote most likely closes it, and so is taken for text at the end of an unquoted one.
 */
static gboolean seems_to_start_rows(FlowCsvSlab *slab, gsize start) {
  enum { ROWS = 3 };
  const FlowCsvTable *table = slab->table;
  flow_csv_scanner_start(&slab->scanner, &table->rounds, table->shape.separator, start);
  FlowCsvRow row;
  for (int i = 0; i < ROWS && flow_csv_scan_row(&slab->scanner, slab->cells, table->shape.n_cells, &row); i++) {
    if (row.misquoted >= 0 || row.n_cells < table->n_named || row.n_cells > table->shape.n_cells)
      return FALSE;
    for (const FlowCsvCell *cell = slab->cells; cell < slab->cells + row.n_cells; cell++)
      if (cell->shape && !(cell->shape & FLOW_CSV_QUOTED) &&
          table->rounds.text[cell->start + flow_csv_cell_length(*cell) - 1] == '"')
        return FALSE;
  }
  return TRUE;
}

gsize flow_csv_slab_find_start(FlowCsvSlab *slab, gsize line_start, gsize limit) {
  enum { MOST_TRIES = 64, FARTHEST_QUOTE = 16 << 10 };
  const FlowRounds *rounds = &slab->table->rounds;
  if (!memchr(rounds->text + line_start, '"', MIN(limit - line_start, FARTHEST_QUOTE)))
    return line_start;
  gsize start = line_start;
  for (int tries = 0; tries < MOST_TRIES && start < limit; tries++, start = flow_rounds_next_line(rounds, start))
    if (seems_to_start_rows(slab, start))
      return start;
  return line_start;
}
