/* Gives a CSV table's columns their types and notations, from what its cells have been found to fit. */
#pragma once

#include "common/formats/csv/fits.h"
#include "common/formats/csv/messages.h"

G_BEGIN_DECLS

/* What some cells of a column have shown. */
typedef struct {
  guint fits;
  guint value_fits; /* of those that are not text */
  gint64 text_lead; /* cells of text, less those of any other reading */
} FlowCsvEvidence;

typedef struct {
  gboolean is_left_out; /* by `keep`, so that its cells are never looked at */
  gboolean is_declared;
  gboolean is_open; /* still surveyed */
  FlowCsvEvidence evidence;
  char *first_string, *first_twofold; /* describe the cell that made it a string, and the first with two values */

  /* Once they are concluded; but a declared type is known from the start. */
  FlowType type;
  guint readings;         /* the bits of those that are allowed */
  gboolean prefers_point; /* 1.234 has one value, though 1,234 has two */
  gint field;             /* in the schema; -1 for a column that is left out, or has no name and no values */
} FlowCsvColumn;

/* For a table whose columns are known. */
FlowCsvColumn *flow_csv_columns_new(const FlowCsvTable *table, GError **error);
void flow_csv_columns_free(FlowCsvColumn *columns, guint count);

/* The readings of a type. */
guint flow_csv_readings_of(FlowType type);
/* Whether a column of a declared type has a cell with two values, and nothing yet to choose between them. */
gboolean flow_csv_column_is_in_doubt(const FlowCsvTable *table, const FlowCsvColumn *column);
/* `is_whole` says that the evidence is of all rows. */
FlowSchema *flow_csv_columns_conclude(const FlowCsvTable *table, FlowCsvColumn *columns, gboolean is_whole,
                                      GError **error);

/* Whether a cell that could not be converted is at fault itself, and not the type that was inferred or the settings. */
gboolean flow_csv_cell_is_to_blame(const FlowCsvTable *table, const FlowCsvColumn *column, FlowCsvCell cell);
/* Words a FLOW_CSV_FAULT_VALUE, or any other. Returns FALSE. */
gboolean flow_csv_columns_fail(const FlowCsvTable *table, const FlowCsvColumn *columns, const FlowCsvFault *fault,
                               GError **error);

G_END_DECLS
