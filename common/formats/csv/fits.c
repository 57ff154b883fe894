#include "common/formats/csv/fits.h"

#include "common/types/decimal.h"

G_STATIC_ASSERT(FLOW_FITS_MONTH_FIRST == FLOW_FITS_DAY_FIRST << FLOW_MONTH_FIRST);

/* With a decimal point, in the bits of that reading. */
static guint fit_plain_number(const char *plain, gsize length) {
  FlowScalar value = {0};
  if (flow_fits_has_leading_zero(plain, length))
    return 0;
  gsize end = plain[0] == '-' || plain[0] == '+';
  while (end < length && g_ascii_isdigit(plain[end]))
    end++;
  if (end < length)
    return flow_text_parse(FLOW_TYPE_F64, plain, length, &value) ? FLOW_FITS_POINT_FLOAT : 0;
  if (!flow_text_parse(FLOW_TYPE_I64, plain, length, &value))
    return 0;
  double nearest = (double)value.i;
  return nearest < 0x1p63 && (gint64)nearest == value.i ? FLOW_FITS_POINT : FLOW_FITS_POINT_INTEGER;
}

static guint fit_number(const char *text, gsize length, char decimal) {
  char plain[FLOW_NUMBER_CAPACITY + 2] = {0};
  gsize size = flow_notation_plain_number(text, length, decimal, plain);
  return size ? fit_plain_number(plain, size) : 0;
}

/* Such as 192.168.100.200, which would pass for thousands. */
static gboolean is_address(const char *text, gsize length) {
  enum { PARTS = 4 };
  guint parts = 0;
  guint64 number = 0;
  for (gsize begin = 0, end = 0; end <= length; end++) {
    if (end < length && text[end] != '.')
      continue;
    if (!flow_decimal_parse(text + begin, end - begin, &number) || number > G_MAXUINT8)
      return FALSE;
    parts++;
    begin = end + 1;
  }
  return parts == PARTS;
}

static guint fit_either_number(const char *text, gsize length) {
  guint point = fit_number(text, length, '.');
  guint comma = fit_number(text, length, ',') * (FLOW_FITS_COMMA_INTEGER / FLOW_FITS_POINT_INTEGER);
  if (!comma) {
    /* This also takes nan, inf, and floats of very many digits. */
    point = point || length < 2 ? point : fit_plain_number(text, length);
    gboolean is_word = point && g_ascii_isalpha(text[length - 1]);
    return point ? FLOW_FITS_TEXT | point | (is_word ? FLOW_FITS_COMMA_FLOAT : 0) : 0;
  }
  guint fits = FLOW_FITS_TEXT | point | comma;
  if (memchr(text, ',', length))
    return fits & ~(guint)(point ? FLOW_FITS_NO_TWOFOLD | FLOW_FITS_NO_TWOFOLD_COMMA : FLOW_FITS_NO_DECIMAL_COMMA);
  if (point && memchr(text, '.', length - 1))
    return fits & ~(guint)(FLOW_FITS_NO_TWOFOLD | FLOW_FITS_NO_TWOFOLD_POINT);
  return is_address(text, length) ? 0 : fits;
}

static guint fit_time(const char *text, gsize length) {
  gint64 times[FLOW_N_DATE_ORDERS];
  guint orders = flow_notation_parse_time(text, length, times);
  gboolean is_twofold = orders == FLOW_EITHER_ORDER && times[FLOW_DAY_FIRST] != times[FLOW_MONTH_FIRST];
  return orders ? (FLOW_FITS_TEXT | flow_fits_of_date_orders(orders)) - (is_twofold ? FLOW_FITS_NO_TWOFOLD : 0) : 0;
}

guint flow_fits_of_text(const char *text, gsize length, gboolean is_quoted, gboolean knows_missing) {
  flow_notation_trim(&text, &length);
  FlowMissing missing = length == 0     ? FLOW_MISSING_WORD
                        : knows_missing ? flow_notation_missing(text, length)
                                        : FLOW_MISSING_NO;
  if (missing != FLOW_MISSING_NO)
    return FLOW_FITS_ANYTHING - (is_quoted || missing == FLOW_MISSING_MARK ? FLOW_FITS_NO_MARK : 0);
  guint fits = fit_time(text, length);
  fits = fits ? fits : fit_either_number(text, length);
  FlowScalar value = {0};
  return fits ? fits : FLOW_FITS_TEXT | (flow_text_parse(FLOW_TYPE_BOOL, text, length, &value) ? FLOW_FITS_BOOL : 0);
}

FlowType flow_fits_type(guint fits) {
  if (fits & FLOW_FITS_NO_VALUE)
    return fits & FLOW_FITS_NO_MARK ? FLOW_TYPE_F64 : FLOW_TYPE_STRING;
  return fits & FLOW_FITS_BOOL      ? FLOW_TYPE_BOOL
         : fits & FLOW_FITS_INTEGER ? FLOW_TYPE_I64
         : fits & FLOW_FITS_FLOAT   ? FLOW_TYPE_F64
         : fits & FLOW_FITS_TIME    ? FLOW_TYPE_TIMESTAMP
                                    : FLOW_TYPE_STRING;
}
