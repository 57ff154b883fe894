#include "common/formats/csv/header.h"

#include "common/types/decimal.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200 };

static gboolean read_whole_number(const FlowCsvSample *sample, guint index, guint column, guint64 *number) {
  if (index >= sample->n_rows || column >= sample->rows[index].n_kept)
    return FALSE;
  FlowCsvCell cell = sample->rows[index].cells[column];
  const char *text = sample->text + cell.start;
  gsize length = flow_csv_cell_length(cell);
  flow_notation_trim(&text, &length);
  return flow_decimal_parse(text, length, number);
}

static gboolean is_year(const FlowCsvSample *sample, guint index, guint column) {
  guint64 number = 0;
  return read_whole_number(sample, index, column, &number) && number >= FIRST_YEAR && number <= LAST_YEAR;
}

static gboolean is_text(guint fits) {
  return !(fits & FLOW_FITS_READINGS);
}

gboolean flow_csv_is_all_names(const FlowCsvSample *sample, guint index) {
  const FlowCsvSampleRow *row = &sample->rows[index];
  gboolean has_text = FALSE;
  for (guint i = 0; i < row->reach; i++) {
    has_text |= is_text(row->fits[i]);
    if (!is_text(row->fits[i]) && !flow_csv_cell_is_bare(sample->text, row->cells[i]) && !is_year(sample, index, i))
      return FALSE;
  }
  return has_text && row->row.misquoted < 0;
}

gboolean flow_csv_names_values(const FlowCsvSample *sample, guint index) {
  const FlowCsvSampleRow *row = &sample->rows[index];
  if (!flow_csv_is_all_names(sample, index))
    return FALSE;
  for (guint i = 0; i < row->reach; i++)
    if (is_text(row->fits[i]) && flow_fits_is_value(flow_csv_sample_fits_column(sample, index + 1, i)))
      return TRUE;
  return FALSE;
}

GStrv flow_csv_copy_cells(const FlowCsvSample *sample, guint index, guint count, gboolean trims) {
  const FlowCsvSampleRow *row = &sample->rows[index];
  g_autoptr(GString) scratch = g_string_new(NULL);
  GStrv cells = g_new0(char *, count + 1);
  for (guint i = 0; i < count; i++) {
    gsize length = 0;
    const char *text = i < row->n_kept ? flow_csv_cell_text(sample->text, row->cells[i], trims, scratch, &length) : "";
    cells[i] = g_strndup(text, length);
  }
  return cells;
}

gboolean flow_csv_has_declared_name(const FlowCsvSample *sample, guint index, const FlowSchema *types) {
  g_auto(GStrv) cells = flow_csv_copy_cells(sample, index, types->n_fields ? sample->rows[index].reach : 0, TRUE);
  for (guint i = 0; cells[i]; i++)
    if (flow_schema_find(types, cells[i]) >= 0)
      return TRUE;
  return FALSE;
}

/* How a row's cells compare with the columns below them. */
typedef struct {
  guint texts, values; /* only values over others of their kind count */
  guint years, years_below;
  guint steps; /* those of them that count up by one from the first */
  guint64 first;
  gboolean clashes;
} Comparison;

static guint kind_of(guint fits) {
  return fits & FLOW_FITS_NUMBER ? FLOW_FITS_NUMBER : fits & FLOW_FITS_TIME ? FLOW_FITS_TIME : fits & FLOW_FITS_BOOL;
}

static void compare_cell(const FlowCsvSample *sample, guint index, guint column, Comparison *comparison) {
  const FlowCsvSampleRow *row = &sample->rows[index];
  FlowScalar unused;
  /* A number with leading zeros is text, but no name. */
  gboolean is_number = flow_text_parse(FLOW_TYPE_F64, sample->text + row->cells[column].start,
                                       flow_csv_cell_length(row->cells[column]), &unused);
  guint fits = row->fits[column] | (is_number ? FLOW_FITS_FLOAT : 0);
  guint below = flow_csv_sample_fits_column(sample, index + 1, column);
  if (fits & FLOW_FITS_NO_VALUE)
    return;
  comparison->texts += is_text(fits);
  comparison->clashes |= flow_fits_is_value(below) && kind_of(fits) != kind_of(below);
  /* A name that looks like a value is quoted by careful writers, and a word such as `inf` is more often a name. */
  const FlowCsvSampleRow *next = &sample->rows[MIN(index + 1, sample->n_rows - 1)];
  gboolean is_set_apart = row->cells[column].shape & FLOW_CSV_QUOTED &&
                          (next == row || (column < next->n_kept && !(next->cells[column].shape & FLOW_CSV_QUOTED)));
  gboolean is_word = fits & FLOW_FITS_NUMBER && g_ascii_isalpha(sample->text[row->cells[column].start]);
  if (is_text(fits) || is_text(below) || is_set_apart || is_word)
    return;
  guint64 number = 0;
  gboolean is_whole = read_whole_number(sample, index, column, &number);
  comparison->first = comparison->values ? comparison->first : number;
  comparison->steps += is_whole && number == comparison->first + comparison->values;
  comparison->years += is_year(sample, index, column);
  comparison->years_below += is_year(sample, index + 1, column);
  comparison->values++;
}

FlowSaid flow_csv_judge_header(const FlowCsvSample *sample, guint index, const FlowCsvSettings *settings) {
  const FlowCsvSampleRow *row = &sample->rows[index];
  Comparison found = {0};
  for (guint i = 0; i < row->reach; i++)
    compare_cell(sample, index, i, &found);
  if (found.values == 0 || flow_csv_has_declared_name(sample, index, settings->types))
    return FLOW_YES;
  gboolean has_years = found.years == found.values && found.years_below < found.years && index + 1 < sample->n_rows;
  /* pandas numbers columns that have no names, and gives its index none. */
  gboolean is_counted = found.steps == found.values && found.first <= 1 && found.texts == 0;
  gboolean has_corner = found.values + 1 == row->reach && flow_csv_cell_is_bare(sample->text, row->cells[0]);
  /* With `names`, a row that is wrongly taken for a header would be seen nowhere. */
  if (found.clashes || (has_years && found.years > 1) || (is_counted && has_corner))
    return settings->names ? FLOW_UNSAID : FLOW_YES;
  gboolean is_doubtful = (has_years && found.texts > 0) || (is_counted && found.first == 0 && found.values > 1);
  return is_doubtful ? FLOW_UNSAID : FLOW_NO;
}
