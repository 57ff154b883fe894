/* Tells a header from a row of data, and names columns. Rows are given by their place in the sample. */
#pragma once

#include "common/formats/csv/sample.h"
#include "common/formats/csv/settings.h"

G_BEGIN_DECLS

/* Whether every filled cell could be a name: text, or a year. */
gboolean flow_csv_is_all_names(const FlowCsvSample *sample, guint index);
/* Whether it is, and one of its texts stands over a column of numbers, times or bools. */
gboolean flow_csv_names_values(const FlowCsvSample *sample, guint index);
gboolean flow_csv_has_declared_name(const FlowCsvSample *sample, guint index, const FlowSchema *types);
/* Whether the row is a header. Unsaid if it is as likely as not. */
FlowSaid flow_csv_judge_header(const FlowCsvSample *sample, guint index, const FlowCsvSettings *settings);

/* The text of `count` cells. Those that the row lacks are empty. */
GStrv flow_csv_copy_cells(const FlowCsvSample *sample, guint index, guint count, gboolean trims);

G_END_DECLS
