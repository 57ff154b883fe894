#include "common/formats/csv/typing.h"

#include "common/formats/escape.h"
#include "common/formats/naming.h"
#include "common/types/error.h"

static guint get_allowed_fits(const FlowCsvSettings *settings) {
  guint barred = settings->decimal == '.' ? FLOW_FITS_COMMA : settings->decimal == ',' ? FLOW_FITS_POINT : 0;
  return FLOW_FITS_ANYTHING & ~barred & ~flow_fits_of_date_orders(FLOW_EITHER_ORDER - settings->date_orders);
}

guint flow_csv_readings_of(FlowType type) {
  return flow_type_is_integer(type)    ? FLOW_FITS_INTEGER
         : flow_type_is_float(type)    ? FLOW_FITS_FLOAT
         : type == FLOW_TYPE_TIMESTAMP ? FLOW_FITS_TIME
         : type == FLOW_TYPE_BOOL      ? FLOW_FITS_BOOL
                                       : 0;
}

FlowCsvColumn *flow_csv_columns_new(const FlowCsvTable *table, GError **error) {
  if (!flow_keep_check(table->settings.keep, flow_csv_table_subject(table), table->names, error))
    return NULL;
  const FlowSchema *types = table->settings.types;
  g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
  g_autofree FlowCsvColumn *columns = g_new(FlowCsvColumn, table->n_columns);
  guint allowed = get_allowed_fits(&table->settings);
  for (guint i = 0; i < table->n_columns; i++) {
    gboolean is_kept = flow_keep_has(table->settings.keep, table->names[i], strlen(table->names[i]));
    columns[i] = (FlowCsvColumn){!is_kept, .is_open = is_kept, .evidence = {allowed, allowed, 0}};
    g_hash_table_insert(places, table->names[i], &columns[i]);
  }
  for (guint i = 0; i < types->n_fields; i++) {
    FlowCsvColumn *column = g_hash_table_lookup(places, types->fields[i].name);
    if (!column) {
      flow_naming_fail_unknown(flow_csv_table_subject(table), table->names, types->fields[i].name, "types", error);
      return NULL;
    }
    if (column->is_left_out)
      continue;
    column->is_declared = TRUE;
    column->type = types->fields[i].type;
    column->evidence.fits &= flow_csv_readings_of(column->type) | ~(guint)FLOW_FITS_READINGS;
    column->is_open = (column->evidence.fits & (FLOW_FITS_NUMBER | FLOW_FITS_TIME)) != 0;
  }
  return g_steal_pointer(&columns);
}

void flow_csv_columns_free(FlowCsvColumn *columns, guint count) {
  for (guint i = 0; columns && i < count; i++) {
    g_free(columns[i].first_string);
    g_free(columns[i].first_twofold);
  }
  g_free(columns);
}

static gboolean fits_both(guint fits, guint one, guint other) {
  return fits & one && fits & other;
}

static gboolean has_two_readings(guint fits) {
  return fits_both(fits, FLOW_FITS_POINT, FLOW_FITS_COMMA) ||
         fits_both(fits, FLOW_FITS_DAY_FIRST, FLOW_FITS_MONTH_FIRST);
}

/* Semicolons are used where the decimal mark is a comma, so only among them may 1.234 be meant as thousands. */
static gboolean is_twofold(guint fits, gboolean prefers_point) {
  gboolean has_only_points = fits & FLOW_FITS_NUMBER && fits & FLOW_FITS_NO_TWOFOLD_COMMA;
  return has_two_readings(fits) && !(fits & FLOW_FITS_NO_TWOFOLD) && !(prefers_point && has_only_points);
}

gboolean flow_csv_column_is_in_doubt(const FlowCsvTable *table, const FlowCsvColumn *column) {
  char separator = table->first_shape.separator;
  guint fits = column->evidence.fits;
  return is_twofold(fits, separator != ';') && !(separator == ',' && fits & FLOW_FITS_NUMBER);
}

/* The readings that the table as a whole speaks for, and those that it rules out even for a column that fits no other.
 */
typedef struct {
  guint favoured, barred;
  gboolean prefers_point, has_commas;
} Leaning;

static guint favour(guint shown, guint one, guint other) {
  return fits_both(shown, one, other) ? 0 : shown & one ? one : shown & other ? other : 0;
}

/* Whether a column that fits only a decimal comma has shown one, or is among semicolons. Else 1.100.200 is a version.
 */
static gboolean is_believable(const FlowCsvTable *table, guint fits) {
  return fits & FLOW_FITS_POINT || !(fits & FLOW_FITS_NO_DECIMAL_COMMA) || table->first_shape.separator == ';' ||
         table->settings.decimal;
}

static Leaning find_leaning(const FlowCsvTable *table, const FlowCsvColumn *columns) {
  char separator = table->first_shape.separator;
  guint shown = 0;
  for (guint i = 0; i < table->n_columns; i++) {
    guint fits = columns[i].evidence.fits;
    if (!(fits & FLOW_FITS_NO_VALUE) && !has_two_readings(fits) &&
        (!(fits & FLOW_FITS_COMMA) || is_believable(table, fits)))
      shown |= fits;
  }
  /* Beside decimal points, 1,5 is a list. */
  guint barred = separator != ';' && shown & FLOW_FITS_POINT ? FLOW_FITS_COMMA : 0;
  shown &= ~barred;
  gboolean prefers_point = separator != ';' && !(shown & FLOW_FITS_COMMA);
  /* Only among semicolons do decimal commas elsewhere turn 1.234 into thousands. */
  if (separator == ',' || (separator != ';' && shown & FLOW_FITS_COMMA))
    shown |= FLOW_FITS_POINT;
  guint favoured = favour(shown, FLOW_FITS_POINT, FLOW_FITS_COMMA);
  return (Leaning){favoured | favour(shown, FLOW_FITS_DAY_FIRST, FLOW_FITS_MONTH_FIRST), barred, prefers_point,
                   (shown & FLOW_FITS_COMMA) != 0};
}

static guint lean(guint readings, guint favoured, guint one, guint other) {
  return fits_both(readings, one, other) && favoured & (one | other) ? readings & (favoured | ~(one | other))
                                                                     : readings;
}

static void choose_readings(const FlowCsvTable *table, const Leaning *leaning, FlowCsvColumn *column) {
  guint fits = column->evidence.fits;
  gboolean is_lone_comma = !(fits & FLOW_FITS_POINT) && !(fits & FLOW_FITS_NO_VALUE);
  gboolean has_comma_company = leaning->has_commas;
  if (is_lone_comma &&
      ((leaning->barred && !column->is_declared) || !(is_believable(table, fits) || has_comma_company)))
    fits &= ~(guint)FLOW_FITS_COMMA;
  /* The cells of a declared column may contradict each other. Some of them will be faults. */
  if (column->is_declared && !(fits & FLOW_FITS_READINGS))
    fits |= flow_csv_readings_of(column->type) & get_allowed_fits(&table->settings);
  gboolean joins_commas = leaning->has_commas && !(leaning->favoured & FLOW_FITS_NUMBER) &&
                          table->first_shape.separator != ';' && table->first_shape.separator != ',' &&
                          fits & FLOW_FITS_NO_TWOFOLD_POINT;
  fits = lean(lean(fits, joins_commas ? FLOW_FITS_COMMA : leaning->favoured, FLOW_FITS_POINT, FLOW_FITS_COMMA),
              leaning->favoured, FLOW_FITS_DAY_FIRST, FLOW_FITS_MONTH_FIRST);
  if (!column->is_declared)
    column->type = flow_fits_type(fits);
  column->prefers_point = leaning->prefers_point;
  guint kind = flow_csv_readings_of(column->type);
  column->readings = fits & (kind & FLOW_FITS_NUMBER ? FLOW_FITS_NUMBER : kind);
}

/* The setting that gives a column a type. */
static char *describe_types(const FlowCsvTable *table, guint index, FlowType type) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  flow_schema_append(schema, table->names[index], type);
  g_autofree char *text = flow_schema_to_string(schema);
  GString *setting = g_string_new("types=\"");
  flow_escape_append(setting, text, strlen(text));
  return g_string_free(g_string_append_c(setting, '"'), FALSE);
}

/* One stray cell among numbers changes what `min` and `<` mean for the whole column. */
static void warn_of_stray_text(const FlowCsvTable *table, const FlowCsvColumn *column, guint index) {
  if (!column->first_string || column->evidence.text_lead >= 0)
    return;
  FlowType others = flow_fits_type(column->evidence.value_fits);
  if (others == FLOW_TYPE_STRING) {
    flow_warn(&table->options->warner,
              "%s makes the whole column a string: its values are of several kinds or notations.",
              column->first_string);
    return;
  }
  g_autofree char *types = describe_types(table, index, others);
  flow_warn(&table->options->warner,
            "%s makes the whole column a string. To choose its type, set for example %s on-error=null.",
            column->first_string, types);
}

static const char *name_notation(guint readings) {
  return readings & FLOW_FITS_POINT       ? "decimal=point"
         : readings & FLOW_FITS_COMMA     ? "decimal=comma"
         : readings & FLOW_FITS_DAY_FIRST ? "date-order=dmy"
                                          : "date-order=mdy";
}

static void warn_of_borrowed_notation(const FlowCsvTable *table, const FlowCsvColumn *column) {
  gboolean is_usual = column->readings & FLOW_FITS_POINT && table->first_shape.separator != ';';
  if (column->first_twofold && has_two_readings(column->evidence.fits) && !is_usual)
    flow_warn(&table->options->warner,
              "%s has two readings, and other columns suggest %s. If that is wrong, set the other.",
              column->first_twofold, name_notation(column->readings));
}

static gboolean fail_twofold(const char *cell, FlowType type, GError **error) {
  if (type == FLOW_TYPE_TIMESTAMP)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s could have the day or the month first, and no other date has shown which. Set date-order=dmy "
                     "or date-order=mdy.",
                     cell);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "%s could have a decimal mark or a thousands separator, and no other number has shown which. Set "
                   "decimal=point or decimal=comma.",
                   cell);
}

FlowSchema *flow_csv_columns_conclude(const FlowCsvTable *table, FlowCsvColumn *columns, gboolean is_whole,
                                      GError **error) {
  Leaning leaning = find_leaning(table, columns);
  g_autoptr(FlowSchema) schema = flow_schema_new();
  gboolean has_values = FALSE;
  for (guint i = 0; i < table->n_columns; i++)
    has_values |= !(columns[i].evidence.fits & FLOW_FITS_NO_VALUE) || (columns[i].is_declared && !is_whole);
  for (guint i = 0; i < table->n_columns; i++) {
    FlowCsvColumn *column = &columns[i];
    choose_readings(table, &leaning, column);
    guint fits = column->readings | (column->evidence.fits & ~(guint)FLOW_FITS_READINGS);
    /* A file with another separator may well have another decimal mark. */
    gboolean is_mixed = table->has_other_separators && !table->settings.decimal && column->readings & FLOW_FITS_COMMA;
    if ((is_twofold(fits, column->prefers_point) || is_mixed) && column->first_twofold) {
      fail_twofold(column->first_twofold, column->type, error);
      return NULL;
    }
    if (column->prefers_point && fits & FLOW_FITS_POINT && !(fits & FLOW_FITS_NO_TWOFOLD_POINT)) {
      column->readings &= FLOW_FITS_POINT;
      column->type = column->is_declared ? column->type : flow_fits_type(fits & ~(guint)FLOW_FITS_COMMA);
    }
    gboolean is_spare = i >= table->n_named && !column->is_declared && has_values && !table->settings.keep &&
                        column->evidence.fits == get_allowed_fits(&table->settings);
    column->field = is_spare || column->is_left_out ? -1 : (gint)schema->n_fields;
    if (column->field >= 0)
      flow_schema_append(schema, table->names[i], column->type);
    warn_of_stray_text(table, column, i);
    warn_of_borrowed_notation(table, column);
  }
  return g_steal_pointer(&schema);
}

static guint fit_cell(const FlowCsvTable *table, FlowCsvCell cell) {
  return flow_fits_of_text(table->rounds.text + cell.start, flow_csv_cell_length(cell), FALSE, !table->settings.nulls);
}

static gboolean is_twofold_in(const FlowCsvColumn *column, guint fits) {
  return is_twofold(fits & (column->readings | ~(guint)FLOW_FITS_READINGS), column->prefers_point);
}

gboolean flow_csv_cell_is_to_blame(const FlowCsvTable *table, const FlowCsvColumn *column, FlowCsvCell cell) {
  guint fits = fit_cell(table, cell);
  if (column->type == FLOW_TYPE_STRING || (column->is_declared && !is_twofold_in(column, fits)))
    return TRUE;
  /* Nor is a number with leading zeros, or with too many digits. */
  FlowScalar number;
  return !(fits & FLOW_FITS_READINGS) && !(column->evidence.fits & FLOW_FITS_NO_VALUE) &&
         !flow_text_parse(FLOW_TYPE_F64, table->rounds.text + cell.start, flow_csv_cell_length(cell), &number);
}

/* The setting under which a cell would be of the column's type, or NULL. */
static const char *find_other_notation(const FlowCsvColumn *column, guint fits) {
  guint others = fits & flow_csv_readings_of(column->type) & ~column->readings;
  if (column->prefers_point && !(fits & FLOW_FITS_POINT) &&
      fits & column->readings & flow_csv_readings_of(column->type) & FLOW_FITS_COMMA)
    return name_notation(FLOW_FITS_COMMA);
  if (fits & column->readings || !others || column->field < 0)
    return NULL;
  return name_notation(others);
}

gboolean flow_csv_columns_fail(const FlowCsvTable *table, const FlowCsvColumn *columns, const FlowCsvFault *fault,
                               GError **error) {
  if (fault->kind != FLOW_CSV_FAULT_VALUE)
    return flow_csv_fail(table, fault, error);
  const FlowCsvColumn *column = &columns[fault->column];
  g_autofree char *cell = flow_csv_describe_cell(table, fault->column, fault->cell);
  guint fits = fit_cell(table, fault->cell);
  const char *type = flow_type_name(column->type);
  const char *notation = find_other_notation(column, fits);
  if (column->field >= 0 && is_twofold_in(column, fits))
    return fail_twofold(cell, column->type, error);
  if (notation)
    return flow_fail(error, FLOW_ERROR_DATA, "%s is not a valid %s as the column is read. If all are so, set %s.", cell,
                     type, notation);
  if (column->is_declared && column->type == FLOW_TYPE_TIMESTAMP && fits & FLOW_FITS_NUMBER)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s is not a valid timestamp. If it counts from 1970, read it as a number, and give its unit in "
                     "flowmap, as timestamp(t * 1ms).",
                     cell);
  if (column->is_declared)
    return flow_fail(error, FLOW_ERROR_DATA, "%s is not a valid %s%s.", cell, type,
                     column->type == FLOW_TYPE_TIMESTAMP ? " (such as 2024-02-29 13:05, in the years 1678 to 2261)"
                                                         : "");
  guint both = column->evidence.fits & fits;
  if (column->readings & FLOW_FITS_POINT && both & FLOW_FITS_POINT)
    both &= ~(guint)FLOW_FITS_COMMA;
  g_autofree char *types = describe_types(table, fault->column, flow_fits_type(both));
  if (column->field < 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s is in a column that has no name, and was empty in the first rows. Set %s.", cell, types);
  return flow_fail(error, FLOW_ERROR_DATA, "%s does not fit %s, the type inferred from the first rows. Set %s.", cell,
                   type, types);
}
