#include "common/formats/csv/sample.h"

/* Of long rows it takes only those in this many bytes, or this many rows if that is more. */
enum { MOST_BYTES = 256 << 10, LEAST_ROWS = 8 };

static gboolean add_row(FlowCsvSample *sample, const FlowCsvRow *row, const FlowCsvCell *cells, guint32 next) {
  FlowCsvSampleRow kept = {*row, next, .n_kept = MIN(row->n_cells, FLOW_CSV_MOST_COLUMNS + 1)};
  for (guint i = 0; i < kept.n_kept; i++) {
    if (!flow_csv_cell_is_bare(sample->text, cells[i])) {
      kept.n_filled++;
      kept.reach = i + 1;
    }
  }
  if (kept.n_filled == 0)
    return FALSE;
  kept.cells = g_memdup2(cells, kept.n_kept * sizeof *cells);
  kept.fits = g_new(guint, kept.n_kept);
  for (guint i = 0; i < kept.n_kept; i++)
    kept.fits[i] = flow_fits_of_text(sample->text + cells[i].start, flow_csv_cell_length(cells[i]), FALSE, TRUE);
  sample->rows[sample->n_rows++] = kept;
  return TRUE;
}

FlowCsvSample *flow_csv_sample_new(const FlowRounds *rounds, char separator, gsize begin) {
  FlowCsvSample *sample = g_new(FlowCsvSample, 1);
  sample->text = rounds->text;
  sample->separator = separator;
  sample->n_rows = 0;
  sample->is_enough = FALSE;
  guint32 room = (guint32)MIN(rounds->size + 1, FLOW_CSV_MOST_COLUMNS + 1);
  g_autofree FlowCsvCell *cells = g_new(FlowCsvCell, room + 1);
  g_autofree FlowCsvScanner *scanner = g_new(FlowCsvScanner, 1);
  flow_csv_scanner_start(scanner, rounds, separator, begin);
  FlowCsvRow row;
  for (gboolean was_blank = FALSE; !sample->is_enough && flow_csv_scan_row(scanner, cells, room, &row);) {
    gboolean is_added = add_row(sample, &row, cells, scanner->at);
    if (is_added)
      sample->rows[sample->n_rows - 1].follows_blank = was_blank;
    was_blank = !is_added;
    sample->is_enough =
        sample->n_rows == FLOW_CSV_SAMPLE_ROWS ||
        (row.end - begin >= MOST_BYTES && (sample->n_rows >= LEAST_ROWS || (was_blank && sample->n_rows)));
  }
  return sample;
}

void flow_csv_sample_free(FlowCsvSample *sample) {
  for (guint i = 0; i < sample->n_rows; i++) {
    g_free(sample->rows[i].cells);
    g_free(sample->rows[i].fits);
  }
  g_free(sample);
}

guint flow_csv_sample_fits_column(const FlowCsvSample *sample, guint first, guint column) {
  guint common = FLOW_FITS_ANYTHING;
  gint text_lead = 0;
  for (guint i = first; i < sample->n_rows; i++) {
    guint fits = column < sample->rows[i].n_kept ? sample->rows[i].fits[column] : FLOW_FITS_ANYTHING;
    if (flow_fits_is_value(fits))
      common &= fits;
    if (!(fits & FLOW_FITS_NO_VALUE))
      text_lead += flow_fits_is_value(fits) ? -1 : 1;
  }
  return text_lead > 0 ? FLOW_FITS_TEXT : common;
}
