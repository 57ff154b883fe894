/* Finds how a CSV input is laid out from its first rows: its separator, what stands above the table, and whether the
 * table has a header. */
#pragma once

#include "common/formats/csv/sample.h"
#include "common/formats/csv/settings.h"

G_BEGIN_DECLS

typedef struct {
  FlowCsvSample *sample; /* with the separator; it has no rows if the text has none yet */
  guint top;             /* its row that the table starts with */
  guint n_columns;
  FlowSaid has_header; /* unsaid if it could be either */
  gboolean has_data;   /* a row of it has surely come */
  gsize begin;         /* where the text starts after any lines that the settings or a `sep=` line account for */
} FlowCsvLayout;

FlowCsvLayout flow_csv_layout_find(const FlowRounds *rounds, const FlowCsvSettings *settings);
void flow_csv_layout_clear(FlowCsvLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowCsvLayout, flow_csv_layout_clear)

G_END_DECLS
