#include "common/formats/csv/convert.h"

#include "common/formats/csv/survey.h"
#include "common/formats/text/short-numbers.h"
#include "common/types/timestamp.h"

typedef struct {
  FlowCsvSlab *slab;
  const FlowCsvTable *table;
  FlowPiece *piece;
  GString *scratch;
  guint8 *is_dropped; /* for each of the slab's rows; NULL until one is */

  /* Of the column at hand. */
  guint index;
  const FlowCsvColumn *column;
} Conversion;

/* An inferred column refuses what would have made it another type. */
static gboolean parse_plain(const FlowCsvColumn *column, const char *text, gsize length, FlowScalar *value) {
  if (!flow_text_parse(column->type, text, length, value))
    return FALSE;
  if (column->is_declared)
    return TRUE;
  if (column->type == FLOW_TYPE_BOOL)
    return length > 1;
  if (column->type == FLOW_TYPE_F64 && !(__builtin_fabs(value->f64) < 0x1p53))
    return (flow_fits_of_text(text, length, FALSE, FALSE) & FLOW_FITS_FLOAT) != 0;
  return !flow_fits_has_leading_zero(text, length);
}

static gboolean parse_written(const FlowCsvColumn *column, const char *text, gsize length, char decimal,
                              FlowScalar *value) {
  char plain[FLOW_NUMBER_CAPACITY + 2] = {0};
  gsize size = flow_notation_plain_number(text, length, decimal, plain);
  return size > 0 && parse_plain(column, plain, size, value);
}

static gboolean parse_number(const FlowCsvColumn *column, const char *text, gsize length, FlowScalar *value) {
  gboolean has_point = (column->readings & FLOW_FITS_POINT) != 0;
  gboolean has_comma = (column->readings & FLOW_FITS_COMMA) != 0;
  if (has_point && has_comma) {
    guint fits = flow_fits_of_text(text, length, FALSE, FALSE);
    has_comma = !column->prefers_point || memchr(text, ',', length);
    gboolean is_settled_by_type = column->is_declared && flow_type_is_integer(column->type);
    if (has_comma && !(fits & FLOW_FITS_NO_TWOFOLD) && !is_settled_by_type)
      return FALSE;
    /* Earlier cells may have been read with a point for want of a reason to doubt it. */
    has_comma &= !column->prefers_point;
  }
  /* nan and inf have no decimal mark. */
  if ((has_point || g_ascii_isalpha(text[length - 1])) && parse_plain(column, text, length, value))
    return TRUE;
  return (has_point && parse_written(column, text, length, '.', value)) ||
         (has_comma && parse_written(column, text, length, ',', value));
}

static gboolean parse_time(const FlowCsvColumn *column, const char *text, gsize length, FlowScalar *value) {
  gint64 times[FLOW_N_DATE_ORDERS];
  guint fits = flow_fits_of_date_orders(flow_notation_parse_time(text, length, times)) & column->readings;
  if (!fits || (fits == FLOW_FITS_TIME && times[FLOW_DAY_FIRST] != times[FLOW_MONTH_FIRST]))
    return FALSE;
  value->i = times[fits & FLOW_FITS_DAY_FIRST ? FLOW_DAY_FIRST : FLOW_MONTH_FIRST];
  return TRUE;
}

static void refuse_cell(Conversion *self, guint row, FlowCsvCell cell) {
  FlowCsvFindings *findings = self->slab->findings;
  FlowOnError on_error = self->table->settings.on_error;
  FlowCsvFault fault = {self->column->type == FLOW_TYPE_STRING ? FLOW_CSV_FAULT_TEXT : FLOW_CSV_FAULT_VALUE,
                        self->index, .cell = cell};
  gboolean is_fatal = on_error == FLOW_ON_ERROR_FAIL || !flow_csv_cell_is_to_blame(self->table, self->column, cell);
  flow_csv_fault_note(is_fatal ? &findings->fatal : &findings->first_tolerated, fault);
  if (on_error != FLOW_ON_ERROR_SKIP) {
    findings->tally.nulled_cells++;
    return;
  }
  if (!self->is_dropped)
    self->is_dropped = g_malloc0(self->slab->n_rows);
  findings->tally.skipped_rows += !self->is_dropped[row];
  self->is_dropped[row] = TRUE;
}

static gboolean is_missing(const Conversion *self, const char *text, gsize length) {
  const FlowCsvSettings *settings = &self->table->settings;
  return length == 0 || (settings->nulls ? flow_csv_is_listed_null(settings, text, length)
                                         : flow_notation_missing(text, length) != FLOW_MISSING_NO);
}

static gboolean parse_value(const FlowCsvColumn *column, const char *text, gsize length, FlowScalar *value) {
  return column->type == FLOW_TYPE_TIMESTAMP ? parse_time(column, text, length, value)
         : column->type == FLOW_TYPE_BOOL    ? parse_plain(column, text, length, value)
                                             : parse_number(column, text, length, value);
}

static void convert_string(Conversion *self, guint row, FlowCsvCell cell) {
  const FlowCsvSettings *settings = &self->table->settings;
  FlowPiece *piece = self->piece;
  guint field = (guint)self->column->field;
  gsize length = 0;
  const char *text = flow_csv_cell_text(self->table->rounds.text, cell, settings->trims, self->scratch, &length);
  gboolean is_null = G_UNLIKELY(length == 0 || settings->nulls) && !(cell.shape & FLOW_CSV_QUOTED) &&
                     (length == 0 || flow_csv_is_listed_null(settings, text, length));
  if (!is_null && flow_piece_set_string(&piece->columns[field], piece->rows + row, text, length, FALSE))
    return;
  if (!is_null)
    refuse_cell(self, row, cell);
  flow_piece_set_null(piece, field, piece->rows + row);
}

static void convert_value(Conversion *self, guint row, FlowCsvCell cell) {
  const char *text = self->table->rounds.text + cell.start;
  gsize length = flow_csv_cell_length(cell);
  flow_notation_trim(&text, &length);
  gint field = self->column->field;
  FlowScalar value = {0};
  gboolean is_null = is_missing(self, text, length);
  if (!is_null && field >= 0 && parse_value(self->column, text, length, &value)) {
    flow_piece_set(&self->piece->columns[field], self->piece->rows + row, value);
    return;
  }
  if (!is_null)
    refuse_cell(self, row, cell);
  if (field >= 0)
    flow_piece_set_null(self->piece, field, self->piece->rows + row);
}

typedef enum { QUICK_NONE, QUICK_STRING, QUICK_BOOL, QUICK_INTEGER, QUICK_F64, QUICK_F32, QUICK_TIME } Quick;

typedef struct {
  char mark; /* 0 if either may be meant */
  gint64 least, most;
  const FlowShortStrings *strings;
} QuickRules;

FLOW_INLINED gboolean parse_quickly(Quick quick, const QuickRules *rules, const char *text, gsize length,
                                    FlowScalar *value) {
  enum { F32_BITS = 24 };
  FlowShortDecimal decimal;
  guint32 code = 0;
  if (quick == QUICK_STRING) {
    gboolean is_found = flow_short_strings_find(rules->strings, text, length, &code);
    value->u = code;
    return is_found;
  }
  if (quick == QUICK_BOOL)
    return flow_short_bool(text, length, &value->u);
  if (quick == QUICK_TIME)
    return flow_timestamp_parse(text, length, &value->i);
  if (quick == QUICK_INTEGER)
    return flow_short_integer(text, length, &value->i) && (value->i >= rules->least) & (value->i <= rules->most);
  if (quick == QUICK_NONE || !flow_short_decimal(text, length, rules->mark, &decimal))
    return FALSE;
  if (quick == QUICK_F64)
    value->f64 = (double)(gint64)decimal.digits / (double)(gint64)decimal.scale;
  else
    value->f32 = (float)(gint64)decimal.digits / (float)(gint64)decimal.scale;
  value->u |= (guint64)decimal.is_negative << (quick == QUICK_F64 ? 63 : 31);
  return quick == QUICK_F64 || decimal.digits >> F32_BITS == 0;
}

/* `quick` is a constant, so each kind has a loop of its own. */
FLOW_INLINED void convert_cells(Conversion *self, Quick quick, QuickRules rules) {
  const char *text = self->table->rounds.text;
  const guint n_rows = self->slab->n_rows;
  const guint stride = self->slab->stride;
  const FlowCsvCell *cell = self->slab->cells + self->index;
  const FlowPieceColumn target = self->piece->columns[MAX(self->column->field, 0)];
  const gint64 first = self->piece->rows;
  for (guint row = 0; row < n_rows; row++, cell += stride) {
    FlowScalar value = {0};
    if (G_LIKELY(parse_quickly(quick, &rules, text + cell->start, flow_csv_cell_length(*cell), &value)))
      flow_piece_set(&target, first + row, value);
    else
      (self->column->type == FLOW_TYPE_STRING ? convert_string : convert_value)(self, row, *cell);
  }
}

static QuickRules get_rules(const FlowCsvColumn *column) {
  gboolean has_point = (column->readings & FLOW_FITS_POINT) != 0;
  gboolean has_comma = (column->readings & FLOW_FITS_COMMA) != 0;
  guint bits = 8 * (guint)flow_type_size(column->type) - flow_type_is_signed(column->type);
  gint64 most = bits >= 63 ? G_MAXINT64 : ((gint64)1 << bits) - 1;
  char mark = (char)(has_point && (!has_comma || column->prefers_point) ? '.' : !has_point ? ',' : '\0');
  return (QuickRules){mark, flow_type_is_signed(column->type) ? -most - 1 : 0, most, NULL};
}

FLOW_WITH_CLONES static void convert_column(Conversion *self) {
  FlowType type = self->column->type;
  QuickRules rules = get_rules(self->column);
  gboolean may_be_quick = self->column->field >= 0 && !self->table->settings.nulls;
  rules.strings = may_be_quick ? self->piece->columns[self->column->field].short_strings : NULL;
  if (rules.strings)
    convert_cells(self, QUICK_STRING, rules);
  else if (may_be_quick && type == FLOW_TYPE_BOOL)
    convert_cells(self, QUICK_BOOL, rules);
  else if (may_be_quick && flow_type_is_integer(type))
    convert_cells(self, QUICK_INTEGER, rules);
  else if (may_be_quick && type == FLOW_TYPE_F64 && rules.mark)
    convert_cells(self, QUICK_F64, rules);
  else if (may_be_quick && type == FLOW_TYPE_F32 && rules.mark)
    convert_cells(self, QUICK_F32, rules);
  else if (may_be_quick && type == FLOW_TYPE_TIMESTAMP)
    convert_cells(self, QUICK_TIME, rules);
  else
    convert_cells(self, QUICK_NONE, rules);
}

void flow_csv_convert_stretch(FlowCsvSlab *slab, const FlowCsvColumn *columns, FlowPiece *piece) {
  g_autoptr(GString) scratch = g_string_new(NULL);
  Conversion self = {slab, slab->table, piece, .scratch = scratch};
  while (flow_csv_slab_next(slab)) {
    flow_piece_reserve(piece, slab->n_rows);
    for (self.index = 0; self.index < slab->table->n_columns; self.index++) {
      self.column = &columns[self.index];
      if (!self.column->is_left_out)
        convert_column(&self);
    }
    if (self.is_dropped)
      flow_piece_keep_some(piece, slab->n_rows, self.is_dropped);
    else
      piece->rows += slab->n_rows;
    g_clear_pointer(&self.is_dropped, g_free);
  }
}
