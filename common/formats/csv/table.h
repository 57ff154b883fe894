/* CSV as a table of text: it gets past the top of each input, and learns or checks the columns there. */
#pragma once

#include "common/formats/csv/scanner.h"
#include "common/formats/csv/settings.h"

G_BEGIN_DECLS

/* Of one input. */
typedef struct {
  char separator;
  guint n_cells;           /* in a whole row; those after the table's columns are empty */
  gsize data_offset;       /* from the end of `skip-lines` */
  gboolean ends_in_return; /* its first line does */
} FlowCsvShape;

typedef struct {
  const FlowFormatOptions *options;
  FlowCsvSettings settings;

  /* Known from the first input that has a row. */
  GStrv names;
  guint n_columns;
  guint n_named; /* a row need not have the columns after these */
  GStrv header;  /* NULL if there is none */
  guint first_input;
  FlowCsvShape first_shape;
  gboolean has_other_separators; /* in later inputs */
  guint titles_told;             /* the inputs before this one have been warned of */

  /* Of the present input. */
  FlowRounds rounds;
  guint input_index;
  gboolean is_in_rows; /* the text starts with a row of data, and `shape` is known */
  gboolean has_rows_waiting;
  FlowCsvShape shape;
} FlowCsvTable;

/* `table` must be cleared even if this fails. */
gboolean flow_csv_table_init(FlowCsvTable *table, const FlowFormat *format, const FlowFormatOptions *options,
                             GError **error);
void flow_csv_table_clear(FlowCsvTable *table);
/* Inputs are numbered from 0, and may come again. */
void flow_csv_table_begin(FlowCsvTable *table, FlowInput *input, guint index);
/* FLOW_READ_BUSY if it has done something: then if `is_in_rows` was set already, it is time for a round. */
FlowRead flow_csv_table_fill(FlowCsvTable *table, FlowHaste haste, GError **error);
/* For a table of which no input has had a line: takes the columns that the settings give. */
gboolean flow_csv_table_name_from_settings(FlowCsvTable *table, GError **error);

static inline const char *flow_csv_table_subject(const FlowCsvTable *table) {
  return flow_input_subject(table->rounds.input);
}

G_END_DECLS
