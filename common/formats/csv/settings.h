/* What users have said of a CSV table, checked. */
#pragma once

#include "common/formats/format.h"
#include "common/formats/keep.h"

G_BEGIN_DECLS

typedef struct {
  char separator;       /* 0 unless it is set */
  char usual_separator; /* of the format */
  char decimal;         /* 0 unless it is set */
  guint date_orders;
  gint64 skip_lines; /* -1 unless it is set */
  FlowSaid header, keeps_blank_rows;
  gboolean trims;
  GStrv names, nulls; /* NULL unless they are set */
  FlowSchema *types;
  FlowKeep *keep;
  FlowOnError on_error;
} FlowCsvSettings;

/* `settings` must be cleared even if this fails. */
gboolean flow_csv_settings_init(FlowCsvSettings *settings, const FlowFormat *format, const FlowFormatOptions *options,
                                GError **error);
void flow_csv_settings_clear(FlowCsvSettings *settings);

G_END_DECLS
