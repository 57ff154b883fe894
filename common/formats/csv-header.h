/* The shape of a CSV table: its separator, and its columns' names. */
#pragma once

#include "common/formats/csv-scanner.h"
#include "common/formats/format.h"

G_BEGIN_DECLS

/* The separator that the options name, else the format's. */
gboolean flow_csv_find_separator(const FlowFormat *format, const FlowFormatOptions *options, char *separator,
                                 GError **error);
/* The `names` setting, as a list. */
GStrv flow_csv_split_names(const char *names, GError **error);

/* What an input that starts with this row, which may be unfinished, is if it is not UTF-8 text; else NULL. */
const char *flow_csv_detect_encoding(const FlowCsvRow *row, char separator);
/* If the first row looks as if it has another separator, that one as a user would set it; else NULL. */
const char *flow_csv_detect_separator(const FlowCsvRow *row, char separator);
/* Whether a header holds nothing but numbers, times and bools. One is enough if the header `is_discarded`, since its
 * text will then be seen nowhere. */
gboolean flow_csv_looks_like_data(const FlowCsvRow *row, gboolean is_discarded);

GStrv flow_csv_copy_cells(const FlowCsvRow *row);
/* The first cell that is not as in `cells`, of which there are as many; or -1. */
gint flow_csv_find_difference(const FlowCsvRow *row, GStrv cells);

/* Distinct names for a row's cells: their text if it is a header, and c0, c1... where there is none. */
GStrv flow_csv_name_columns(const FlowCsvRow *row, gboolean is_header);

G_END_DECLS
