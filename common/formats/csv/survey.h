/* Gathers the evidence for a table's types: each stretch by itself, and then all of them in order. */
#pragma once

#include "common/formats/csv/rows.h"
#include "common/formats/csv/typing.h"

G_BEGIN_DECLS

/* Of one column in one stretch. */
typedef struct {
  FlowCsvEvidence evidence;
  FlowCsvCell last_narrowing, first_twofold; /* their shape is 0 if there is none */
} FlowCsvSighting;

/* Goes through a slab that has been started, and fills in a sighting for each column. */
void flow_csv_survey_stretch(FlowCsvSlab *slab, const FlowCsvColumn *columns, FlowCsvSighting *sightings);
void flow_csv_survey_add(const FlowCsvTable *table, FlowCsvColumn *columns, const FlowCsvSighting *sightings);
/* After a round: closes the columns that need no more evidence, and returns whether all are closed. */
gboolean flow_csv_survey_close(const FlowCsvTable *table, FlowCsvColumn *columns);

/* Whether a cell, without spaces at its ends, is one of the `nulls` that are set. */
static inline gboolean flow_csv_is_listed_null(const FlowCsvSettings *settings, const char *text, gsize length) {
  flow_notation_trim(&text, &length);
  for (char **word = settings->nulls; word && *word; word++)
    if (strlen(*word) == length && memcmp(*word, text, length) == 0)
      return TRUE;
  return FALSE;
}

G_END_DECLS
