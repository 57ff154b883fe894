/* Goes through the rows of one stretch a slab at a time, so that each column's cells can be handled in a loop of their
 * own. Blank lines and rows of the wrong form are dealt with here. */
#pragma once

#include "common/formats/csv/messages.h"
#include "common/formats/text/tally.h"

G_BEGIN_DECLS

/* What a stretch has met that must be told. Places are offsets plus one, so that all of it starts as zeros. */
typedef struct {
  FlowCsvFault fatal, first_tolerated;
  FlowTally tally;
  gint64 rows; /* of the right form */
  guint32 blank_row, repeated_header;
  gboolean is_in_quotes; /* at the end of the text */
} FlowCsvFindings;

/* For one thread. */
typedef struct {
  const FlowCsvTable *table;
  FlowStretch *stretch;
  FlowCsvFindings *findings;
  gint64 rows_left;

  guint n_rows;
  guint stride;       /* cells from one row to the next */
  FlowCsvCell *cells; /* row after row; those that a row lacks are empty */
  guint most_rows;
  gboolean has_more;
  FlowCsvScanner scanner;
} FlowCsvSlab;

/* Good for any input of a table whose columns are known. */
FlowCsvSlab *flow_csv_slab_new(const FlowCsvTable *table);
void flow_csv_slab_free(FlowCsvSlab *slab);

/* Empties `findings`. The stretch is the last of its round if it reaches `most_rows`. */
void flow_csv_slab_start(FlowCsvSlab *slab, FlowStretch *stretch, FlowCsvFindings *findings, gint64 most_rows);
/* Fills it with the next rows, and brings the stretch up to date. FALSE if there are none, or after a fatal fault. */
gboolean flow_csv_slab_next(FlowCsvSlab *slab);
/* The start of the first of the lines from `line_start` on that seems to start a row. */
gsize flow_csv_slab_find_start(FlowCsvSlab *slab, gsize line_start, gsize limit);

G_END_DECLS
