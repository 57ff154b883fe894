/* The first rows of an input, as they are with one separator, with what each cell could be. */
#pragma once

#include "common/formats/csv/fits.h"
#include "common/formats/csv/scanner.h"

G_BEGIN_DECLS

enum { FLOW_CSV_SAMPLE_ROWS = 100, FLOW_CSV_MOST_COLUMNS = 65536 };

typedef struct {
  FlowCsvRow row;
  guint32 next;       /* where the row after it starts */
  FlowCsvCell *cells; /* up to one more than FLOW_CSV_MOST_COLUMNS are kept */
  guint *fits;
  guint n_kept;
  guint n_filled, reach; /* how many cells are not bare, and the number of the last of them, from 1 */
  gboolean follows_blank;
} FlowCsvSampleRow;

/* Rows with no filled cell are left out. */
typedef struct {
  const char *text;
  char separator;
  guint n_rows;
  FlowCsvSampleRow rows[FLOW_CSV_SAMPLE_ROWS];
  gboolean is_enough; /* it stopped before the end of the text */
} FlowCsvSample;

FlowCsvSample *flow_csv_sample_new(const FlowRounds *rounds, char separator, gsize begin);
void flow_csv_sample_free(FlowCsvSample *sample);

/* What most of a column's values have in common, in the rows from `first` on. A few stray cells of text are ignored. */
guint flow_csv_sample_fits_column(const FlowCsvSample *sample, guint first, guint column);

static inline gboolean flow_fits_is_value(guint fits) {
  return !(fits & FLOW_FITS_NO_VALUE) && (fits & FLOW_FITS_READINGS);
}

G_END_DECLS
