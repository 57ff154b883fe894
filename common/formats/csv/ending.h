/* What spreadsheets leave at the end of a table: a row of totals, and padding. That is rows of bare separators, which
 * are also how other programs write a row of nulls. Places are offsets in the text of the table's round. */
#pragma once

#include "common/formats/csv/table.h"

G_BEGIN_DECLS

gboolean flow_csv_looks_for_padding(const FlowCsvTable *table);
/* Where the lines at the end of these that have nothing but separators start. */
gsize flow_csv_find_padding(const FlowCsvTable *table, gsize begin, gsize end);
/* The rows of text that is all such lines. */
gint64 flow_csv_count_padding(const FlowCsvTable *table);
/* Of the row before `end`. Totals double every sum, but are not dropped, since they may as well be data. */
void flow_csv_warn_of_totals(const FlowCsvTable *table, gsize end);

G_END_DECLS
