#include "common/formats/csv/survey.h"

#include "common/formats/text/short-numbers.h"
#include "common/types/timestamp.h"

/* A column is surveyed until it has had this many more cells of text than of anything else. */
enum { PLAINLY_TEXT = 100 };

static guint fit_any_cell(const FlowCsvTable *table, FlowCsvCell cell) {
  const char *text = table->rounds.text + cell.start;
  gsize length = flow_csv_cell_length(cell);
  gboolean is_quoted = (cell.shape & FLOW_CSV_QUOTED) != 0;
  guint64 truth = 0;
  gint64 time = 0;
  if (table->settings.nulls && flow_csv_is_listed_null(&table->settings, text, length))
    return FLOW_FITS_ANYTHING;
  if (flow_short_bool(text, length, &truth))
    return FLOW_FITS_TEXT | FLOW_FITS_BOOL;
  if (flow_timestamp_parse(text, length, &time))
    return FLOW_FITS_TEXT | FLOW_FITS_TIME;
  guint fits = flow_fits_of_text(text, length, is_quoted, !table->settings.nulls);
  gboolean has_spaces_only = !table->settings.trims && length > 0 && flow_csv_cell_is_bare(table->rounds.text, cell);
  return has_spaces_only ? fits & ~(guint)FLOW_FITS_NO_MARK : fits;
}

static void note_cell(const FlowCsvColumn *column, FlowCsvSighting *sighting, FlowCsvCell cell, guint fits) {
  FlowCsvEvidence *evidence = &sighting->evidence;
  /* A cell that is not of its declared type says nothing of the others. */
  if (column->is_declared && !(fits & flow_csv_readings_of(column->type)))
    return;
  if (evidence->fits & ~fits & FLOW_FITS_READINGS)
    sighting->last_narrowing = cell;
  if (evidence->fits & ~fits & FLOW_FITS_NO_TWOFOLD)
    sighting->first_twofold = cell;
  evidence->fits &= fits;
  if (fits & FLOW_FITS_READINGS)
    evidence->value_fits &= fits;
}

FLOW_INLINED void survey_column(const FlowCsvSlab *slab, guint index, const FlowCsvColumn *column,
                                FlowCsvSighting *sighting) {
  const char *text = slab->table->rounds.text;
  const gboolean has_listed_nulls = slab->table->settings.nulls != NULL;
  const FlowCsvCell *cell = slab->cells + index;
  gint64 text_lead = 0;
  guint known = sighting->evidence.fits | (column->is_declared ? 0 : sighting->evidence.value_fits);
  for (guint row = 0; row < slab->n_rows; row++, cell += slab->stride) {
    guint fits = has_listed_nulls ? 0 : flow_fits_of_plain_number(text + cell->start, flow_csv_cell_length(*cell));
    if (G_UNLIKELY(!fits)) {
      fits = cell->shape ? fit_any_cell(slab->table, *cell) : FLOW_FITS_ANYTHING;
      text_lead += fits & FLOW_FITS_NO_VALUE ? 1 : fits & FLOW_FITS_READINGS ? 0 : 2;
    }
    if (G_UNLIKELY(known & ~fits)) {
      note_cell(column, sighting, *cell, fits);
      known = sighting->evidence.fits | (column->is_declared ? 0 : sighting->evidence.value_fits);
    }
  }
  sighting->evidence.text_lead += text_lead - slab->n_rows;
}

FLOW_WITH_CLONES void flow_csv_survey_stretch(FlowCsvSlab *slab, const FlowCsvColumn *columns,
                                              FlowCsvSighting *sightings) {
  guint n_columns = slab->table->n_columns;
  for (guint i = 0; i < n_columns; i++)
    sightings[i] = (FlowCsvSighting){.evidence = {columns[i].evidence.fits, columns[i].evidence.value_fits, 0}};
  while (flow_csv_slab_next(slab))
    for (guint i = 0; i < n_columns; i++)
      if (columns[i].is_open && sightings[i].evidence.text_lead < PLAINLY_TEXT)
        survey_column(slab, i, &columns[i], &sightings[i]);
}

void flow_csv_survey_add(const FlowCsvTable *table, FlowCsvColumn *columns, const FlowCsvSighting *sightings) {
  for (guint i = 0; i < table->n_columns; i++) {
    FlowCsvColumn *column = &columns[i];
    const FlowCsvSighting *sighting = &sightings[i];
    column->evidence.fits &= sighting->evidence.fits;
    column->evidence.value_fits &= sighting->evidence.value_fits;
    column->evidence.text_lead += sighting->evidence.text_lead;
    if (!column->first_twofold && sighting->first_twofold.shape)
      column->first_twofold = flow_csv_describe_cell(table, i, sighting->first_twofold);
    gboolean is_string = !column->is_declared && !(column->evidence.fits & FLOW_FITS_READINGS);
    if (is_string && !column->first_string && sighting->last_narrowing.shape)
      column->first_string = flow_csv_describe_cell(table, i, sighting->last_narrowing);
  }
}

gboolean flow_csv_survey_close(const FlowCsvTable *table, FlowCsvColumn *columns) {
  gboolean is_complete = TRUE;
  for (guint i = 0; i < table->n_columns; i++) {
    FlowCsvColumn *column = &columns[i];
    column->is_open &=
        column->is_declared ? flow_csv_column_is_in_doubt(table, column) : column->evidence.text_lead < PLAINLY_TEXT;
    is_complete &= !column->is_open;
  }
  return is_complete;
}
