#include "common/formats/json/convert.h"

#include "common/formats/escape.h"
#include "common/formats/text/short-numbers.h"

#include <math.h>

typedef struct {
  const FlowJsonColumns *columns;
  FlowJsonRows *rows;
  FlowPiece *piece;
  GString *scratch;
  gint64 *last_met; /* for each key: the object that it was last in */

  /* Of the row at hand. */
  guint n_set;
  gint64 n_nulled;
  gboolean is_dropped;
} Conversion;

static gboolean parse_time(const FlowJsonKey *key, const char *text, gsize length, FlowScalar *value) {
  gint64 times[FLOW_N_DATE_ORDERS];
  guint orders = flow_notation_parse_time(text, length, times) & key->fits;
  if (!orders || (orders == FLOW_EITHER_ORDER && times[FLOW_DAY_FIRST] != times[FLOW_MONTH_FIRST]))
    return FALSE;
  value->i = times[__builtin_ctz(orders)];
  return TRUE;
}

/* pandas writes the integers of a column that has nulls as 1.0. */
static gboolean parse_whole_float(FlowType type, const char *text, gsize length, FlowScalar *value) {
  FlowScalar number = {0};
  char digits[FLOW_TEXT_CAPACITY];
  if (!flow_text_parse(FLOW_TYPE_F64, text, length, &number) || !(fabs(number.f64) < 0x1p53) ||
      number.f64 != trunc(number.f64))
    return FALSE;
  return flow_text_parse(type, digits, flow_text_format(FLOW_TYPE_I64, (FlowScalar){.i = (gint64)number.f64}, digits),
                         value);
}

static inline gboolean parse_quickly(FlowType type, const FlowJsonMember *member, FlowScalar *value) {
  FlowShortDecimal decimal;
  if (member->kind != FLOW_JSON_INTEGER && member->kind != FLOW_JSON_FLOAT)
    return FALSE;
  if (type == FLOW_TYPE_I64)
    return flow_short_integer(member->text, member->length, &value->i);
  if (type != FLOW_TYPE_F64 || !flow_short_decimal(member->text, member->length, '.', &decimal))
    return FALSE;
  value->f64 = (double)(gint64)decimal.digits / (double)(gint64)decimal.scale * (decimal.is_negative ? -1 : 1);
  return TRUE;
}

typedef enum { VALUE_BAD, VALUE_GOOD, VALUE_MISSING } Value;

/* For any type but string. An inferred column refuses what would have made it another type. */
static Value parse_value(const FlowJsonKey *key, const FlowJsonMember *member, FlowScalar *value) {
  const char *text = member->text;
  gsize length = member->length;
  FlowType type = key->type;
  if (member->kind == FLOW_JSON_STRING) {
    flow_notation_trim(&text, &length);
    if (key->is_declared && (length == 0 || flow_notation_missing(text, length) != FLOW_MISSING_NO))
      return VALUE_MISSING;
    if (type == FLOW_TYPE_TIMESTAMP)
      return length > 0 && parse_time(key, text, length, value) ? VALUE_GOOD : VALUE_BAD;
  }
  gboolean is_allowed = key->is_declared ? type != FLOW_TYPE_TIMESTAMP
                        : type == FLOW_TYPE_F64
                            ? member->kind == FLOW_JSON_FLOAT || flow_json_fits(member, FLOW_JSON_FITS_F64)
                        : type == FLOW_TYPE_BOOL ? member->kind == FLOW_JSON_BOOL
                                                 : type != FLOW_TYPE_TIMESTAMP && member->kind == FLOW_JSON_INTEGER;
  gboolean is_good =
      is_allowed && (flow_text_parse(type, text, length, value) ||
                     (key->is_declared && flow_type_is_integer(type) && parse_whole_float(type, text, length, value)));
  return is_good ? VALUE_GOOD : VALUE_BAD;
}

/* Counts a value that on-error gives up. Returns whether its fault is to be told. */
static gboolean give_up(Conversion *self, gboolean *is_fatal) {
  FlowOnError on_error = self->rows->text->on_error;
  *is_fatal |= on_error == FLOW_ON_ERROR_FAIL;
  self->is_dropped |= on_error == FLOW_ON_ERROR_SKIP;
  self->n_nulled++;
  return flow_json_rows_want_fault(self->rows, *is_fatal);
}

static char *advise_on_declared(const FlowJsonKey *key, const FlowJsonMember *member) {
  gboolean is_number = member->kind == FLOW_JSON_INTEGER || member->kind == FLOW_JSON_FLOAT;
  const char *advice = key->type != FLOW_TYPE_TIMESTAMP ? "Change its type in types, or set on-error"
                       : is_number ? "Read it as a number, and give its unit in flowmap, as timestamp(t * 1ms)"
                                   : "Write it as 2024-02-29 13:05, or check date-order";
  return g_strdup_printf("is not a valid %s. %s.", flow_type_name(key->type), advice);
}

static void refuse_value(Conversion *self, guint32 code, const FlowJsonMember *member) {
  const FlowJsonKey *key = flow_json_keys_get(&self->columns->seen, code);
  guint fits = flow_json_fits(member, key->fits);
  gboolean is_twofold = key->type == FLOW_TYPE_TIMESTAMP && fits == FLOW_EITHER_ORDER;
  /* on-error is for bad values, not for good ones that the first rows gave no hint of. */
  gboolean is_fatal = is_twofold || (!key->is_declared && (fits || !key->kinds));
  if (!give_up(self, &is_fatal))
    return;
  const char *name = flow_dictionary_get(self->columns->seen.names, code, NULL);
  g_autofree char *shown = flow_escape_quote(member->text, member->length);
  g_autofree char *entry = flow_json_describe_type(name, flow_json_type_of(fits));
  g_autofree char *reason =
      is_twofold ? g_strdup("could have the day or the month first, and no other date has shown which. Set "
                            "date-order=dmy or date-order=mdy.")
      : key->is_declared
          ? advise_on_declared(key, member)
          : g_strdup_printf("%sdoes not fit %s, the type inferred from the first rows. Set types=\"%s\".",
                            member->kind == FLOW_JSON_STRING ? "is a string, and " : "", flow_type_name(key->type),
                            entry);
  flow_json_rows_refuse(self->rows, is_fatal, member->place, name, "%s %s", shown, reason);
}

static void refuse_late_key(Conversion *self, const char *name, gsize length, const FlowJsonMember *member) {
  gboolean is_fatal = FALSE;
  if (!give_up(self, &is_fatal))
    return;
  g_autofree char *column = g_strndup(name, length);
  g_autofree char *shown = flow_escape_quote(member->text, member->length);
  g_autofree char *entry =
      flow_json_describe_type(column, flow_json_type_of(flow_json_fits(member, FLOW_JSON_FITS_ANYTHING)));
  flow_json_rows_refuse(self->rows, is_fatal, member->place, column,
                        "%s is under a key that was not a column in the first rows. Add \"%s\" to types, or set "
                        "other-keys=false to read only the keys that types names.",
                        shown, entry);
}

static void refuse_repeat(Conversion *self, guint32 code, const FlowJsonMember *member) {
  flow_json_rows_refuse(self->rows, self->rows->text->on_error == FLOW_ON_ERROR_FAIL, member->place,
                        flow_dictionary_get(self->columns->seen.names, code, NULL),
                        "the key comes twice in one object, so its value is in doubt.");
  self->is_dropped = TRUE;
}

static void set_string(Conversion *self, FlowPieceColumn *column, const FlowJsonMember *member) {
  const char *text = member->text;
  gsize length = member->length;
  if (member->kind == FLOW_JSON_ARRAY || member->kind == FLOW_JSON_OBJECT) {
    g_string_set_size(self->scratch, length + FLOW_ROUND_PADDING);
    length = flow_json_minify(text, length, self->scratch->str);
    text = self->scratch->str;
  }
  /* The splitter has refused what is not UTF-8. */
  if (!flow_piece_set_string(column, self->piece->rows, text, length, TRUE))
    g_assert_not_reached();
}

static inline void set_value(Conversion *self, guint32 code, const FlowJsonKey *key, const FlowJsonMember *member) {
  FlowPiece *piece = self->piece;
  FlowScalar value = {0};
  self->n_set++;
  gboolean is_null =
      member->kind == FLOW_JSON_NULL || (member->kind == FLOW_JSON_OBJECT && !key->is_declared && key->has_inner_keys);
  if (key->type == FLOW_TYPE_STRING && !is_null) {
    set_string(self, &piece->columns[key->field], member);
    return;
  }
  Value result = is_null                                    ? VALUE_MISSING
                 : parse_quickly(key->type, member, &value) ? VALUE_GOOD
                                                            : parse_value(key, member, &value);
  if (result == VALUE_GOOD)
    flow_piece_set(&piece->columns[key->field], piece->rows, value);
  else
    flow_piece_set_null(piece, key->field, piece->rows);
  if (result == VALUE_BAD)
    refuse_value(self, code, member);
}

static void convert_members(Conversion *self) {
  FlowJsonRows *rows = self->rows;
  const FlowJsonKeys *keys = &self->columns->seen;
  guint32 next = 0;
  for (gsize i = 0; i < rows->object.n_members; i++) {
    const FlowJsonMember *member = &rows->object.members[i];
    gsize length = 0;
    const char *name = flow_json_rows_name(rows, member, &length);
    guint32 code = next;
    const FlowJsonKey *key = flow_json_keys_find(keys, name, length, &code) ? flow_json_keys_get(keys, code) : NULL;
    if (key && !key->is_left_out && self->last_met[code] == rows->findings.objects) {
      refuse_repeat(self, code, member);
      return;
    }
    if (key) {
      self->last_met[code] = rows->findings.objects;
      next = code + 1;
    }
    if (key && key->field >= 0) {
      set_value(self, code, key, member);
      i += key->has_inner_keys ? 0 : member->n_inner;
    } else if (self->columns->reads_other_keys && !self->columns->keep && member->kind != FLOW_JSON_NULL &&
               member->kind != FLOW_JSON_OBJECT) {
      refuse_late_key(self, name, length, member);
    }
  }
}

static void finish_row(Conversion *self) {
  FlowPiece *piece = self->piece;
  FlowJsonFindings *findings = &self->rows->findings;
  const FlowJsonKeys *keys = &self->columns->seen;
  for (guint32 code = 0; code < keys->keys->len && self->n_set < piece->n_columns; code++) {
    gint field = flow_json_keys_get(keys, code)->field;
    if (field >= 0 && self->last_met[code] != findings->objects)
      flow_piece_set_null(piece, field, piece->rows);
  }
  if (self->is_dropped) {
    flow_piece_keep_some(piece, 1, &(guint8){TRUE});
    findings->tally.skipped_rows++;
  } else {
    piece->rows++;
    findings->tally.nulled_cells += self->n_nulled;
  }
}

void flow_json_convert_stretch(const FlowJsonColumns *columns, FlowJsonRows *rows, FlowPiece *piece) {
  g_autoptr(GString) scratch = g_string_new(NULL);
  g_autofree gint64 *last_met = g_new0(gint64, columns->seen.keys->len);
  while (flow_json_rows_next(rows)) {
    Conversion self = {columns, rows, piece, scratch, .last_met = last_met};
    flow_piece_reserve(piece, 1);
    convert_members(&self);
    finish_row(&self);
  }
}
