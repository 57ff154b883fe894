/* Words what is wrong at a place in a CSV table's present round. */
#pragma once

#include "common/formats/csv/table.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_CSV_FAULT_NONE,
  FLOW_CSV_FAULT_WIDTH,
  FLOW_CSV_FAULT_MISQUOTED,
  FLOW_CSV_FAULT_UNCLOSED,
  FLOW_CSV_FAULT_OVERLONG,
  FLOW_CSV_FAULT_TEXT,   /* it is not UTF-8 */
  FLOW_CSV_FAULT_HEADER, /* it differs from the first input's */
  FLOW_CSV_FAULT_VALUE,  /* for typing.h to word */
} FlowCsvFaultKind;

typedef struct {
  FlowCsvFaultKind kind;
  guint column;
  guint n_cells; /* of a row of the wrong width */
  FlowCsvCell cell;
} FlowCsvFault;

/* For a row that is misquoted, or does not have `width` cells. Those of them that it has are in `cells`. */
FlowCsvFault flow_csv_fault_of_form(const FlowCsvRow *row, const FlowCsvCell *cells, guint width);

/* Keeps whichever comes first in the text. */
static inline void flow_csv_fault_note(FlowCsvFault *first, FlowCsvFault fault) {
  if (first->kind == FLOW_CSV_FAULT_NONE || fault.cell.start < first->cell.start)
    *first = fault;
}

gint64 flow_csv_line_at(const FlowCsvTable *table, gsize offset);
/* As `At line 3, column 2 ('fare') of trips.csv`. */
char *flow_csv_describe_place(const FlowCsvTable *table, guint column, gsize offset);
/* That, and then `: 'the text'`. */
char *flow_csv_describe_cell(const FlowCsvTable *table, guint column, FlowCsvCell cell);
/* Returns FALSE. */
gboolean flow_csv_fail(const FlowCsvTable *table, const FlowCsvFault *fault, GError **error);
/* When what is left of the text is too long, or is all that there will be: fails if its last row is not whole. */
gboolean flow_csv_check_unfinished(const FlowCsvTable *table, GError **error);

G_END_DECLS
