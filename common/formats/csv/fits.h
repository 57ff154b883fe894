/* What a cell of text could be, as a set of bits. The set for a column is what all its cells have in common. */
#pragma once

#include "common/formats/text/lanes.h"
#include "common/formats/text/notation.h"

G_BEGIN_DECLS

enum {
  /* Readings that hold the value unchanged. With none, it is text. */
  FLOW_FITS_BOOL = 1 << 0,
  FLOW_FITS_POINT_INTEGER = 1 << 1, /* where the decimal mark is a point */
  FLOW_FITS_POINT_FLOAT = 1 << 2,
  FLOW_FITS_COMMA_INTEGER = 1 << 3,
  FLOW_FITS_COMMA_FLOAT = 1 << 4,
  FLOW_FITS_DAY_FIRST = 1 << 5,
  FLOW_FITS_MONTH_FIRST = 1 << 6,

  /* What it is not. */
  FLOW_FITS_NO_VALUE = 1 << 7,          /* it is blank or missing */
  FLOW_FITS_NO_MARK = 1 << 8,           /* it is not missing in a way that may be meant as text, such as "" or - */
  FLOW_FITS_NO_DECIMAL_COMMA = 1 << 9,  /* it has no comma that can only be one */
  FLOW_FITS_NO_TWOFOLD_POINT = 1 << 10, /* it is not like 1.234, with two values */
  FLOW_FITS_NO_TWOFOLD = 1 << 11,       /* nor like that, 1,234 or 03/04/2020 */
  FLOW_FITS_NO_TWOFOLD_COMMA = 1 << 12,

  FLOW_FITS_POINT = FLOW_FITS_POINT_INTEGER | FLOW_FITS_POINT_FLOAT,
  FLOW_FITS_COMMA = FLOW_FITS_COMMA_INTEGER | FLOW_FITS_COMMA_FLOAT,
  FLOW_FITS_INTEGER = FLOW_FITS_POINT_INTEGER | FLOW_FITS_COMMA_INTEGER,
  FLOW_FITS_FLOAT = FLOW_FITS_POINT_FLOAT | FLOW_FITS_COMMA_FLOAT,
  FLOW_FITS_NUMBER = FLOW_FITS_POINT | FLOW_FITS_COMMA,
  FLOW_FITS_TIME = FLOW_FITS_DAY_FIRST | FLOW_FITS_MONTH_FIRST,
  FLOW_FITS_READINGS = FLOW_FITS_BOOL | FLOW_FITS_NUMBER | FLOW_FITS_TIME,
  FLOW_FITS_TEXT = FLOW_FITS_NO_MARK | FLOW_FITS_NO_DECIMAL_COMMA | FLOW_FITS_NO_TWOFOLD_POINT | FLOW_FITS_NO_TWOFOLD |
                   FLOW_FITS_NO_TWOFOLD_COMMA,
  FLOW_FITS_ANYTHING = FLOW_FITS_READINGS | FLOW_FITS_NO_VALUE | FLOW_FITS_TEXT,
};

/* The readings in these orders, which are bits as flow_notation_parse_time() gives them. */
static inline guint flow_fits_of_date_orders(guint orders) {
  return orders * FLOW_FITS_DAY_FIRST;
}

/* Numbers with leading zeros are text, as are integers too large for an i64 and floats too large for an f64. With
 * `knows_missing`, NA and its like fit anything. */
guint flow_fits_of_text(const char *text, gsize length, gboolean is_quoted, gboolean knows_missing);

static inline gboolean flow_fits_has_leading_zero(const char *text, gsize length) {
  gsize sign = (text[0] == '-') | (text[0] == '+');
  return (text[sign] == '0') & (length > sign + 1) & ((guint8)(text[sign + 1] - '0') <= 9);
}

/* Settles plain decimals, the bulk of most files, without converting them; 0 for anything else. 2 * FLOW_LANES bytes
 * are read. */
FLOW_INLINED guint flow_fits_of_plain_number(const char *text, gsize length) {
  enum { EXACT_DIGITS = 15, GROUP = 3 };
  gsize sign = text[0] == '-';
  text += sign;
  length -= sign;
  if (length - 1 >= 2 * FLOW_LANES - 1)
    return 0;
  FlowLanes low = flow_lanes_load(text);
  FlowLanes high = flow_lanes_load(text + FLOW_LANES);
  guint32 digits = flow_lanes_bits((low >= '0') & (low <= '9')) | flow_lanes_bits((high >= '0') & (high <= '9'))
                                                                      << FLOW_LANES;
  guint32 others = ~digits & ((1U << length) - 1);
  gsize whole = (gsize)__builtin_ctz(others | 1U << length);
  if ((text[0] == '0') & (whole > 1))
    return 0;
  if (!others)
    return length <= EXACT_DIGITS ? FLOW_FITS_TEXT | FLOW_FITS_NUMBER : 0;
  gboolean is_point = text[whole] == '.';
  if ((others & (others - 1)) | (whole == 0) | (whole + 1 == length) | (!is_point & (text[whole] != ',')))
    return 0;
  guint is_twofold = (length - whole == GROUP + 1) & (whole <= GROUP) & (text[0] != '0');
  guint alone = is_point ? FLOW_FITS_TEXT | FLOW_FITS_POINT_FLOAT
                         : (FLOW_FITS_TEXT | FLOW_FITS_COMMA_FLOAT) - FLOW_FITS_NO_DECIMAL_COMMA;
  guint change =
      FLOW_FITS_NO_TWOFOLD | (is_point ? FLOW_FITS_COMMA | FLOW_FITS_NO_TWOFOLD_POINT
                                       : FLOW_FITS_POINT | FLOW_FITS_NO_TWOFOLD_COMMA | FLOW_FITS_NO_DECIMAL_COMMA);
  return alone ^ (change & (0U - is_twofold));
}

/* The narrowest type for these readings. With no value at all it is f64, so that aggregates of the column are null. */
FlowType flow_fits_type(guint fits);

G_END_DECLS
