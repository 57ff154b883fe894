/* Numbers, dates and missing values as people write them. Each function takes the whole of a cell that has no spaces at
 * its ends and is not empty, or returns FALSE; none reads past it, allocates, or depends on the locale. */
#pragma once

#include "common/types/text.h"

G_BEGIN_DECLS

static inline gboolean flow_notation_is_space(char byte) {
  return byte == ' ' || byte == '\t';
}

/* Takes spaces and tabs off both ends of any text. */
static inline void flow_notation_trim(const char **text, gsize *length) {
  for (; *length && flow_notation_is_space(**text); --*length)
    ++*text;
  while (*length && flow_notation_is_space((*text)[*length - 1]))
    --*length;
}

/* Room for any number that flow_notation_plain_number() gives. */
enum { FLOW_NUMBER_CAPACITY = 80 };

/* Rewrites a number whose decimal mark is `decimal` ('.' or ','), as flow_text_parse() reads it, and returns its
 * length; 0 if it is no such number. Its whole digits may be in groups, as in 1,234,567.5, 12,34,567, 1.234,5, 1 234,5
 * and 1'234.5: the first group does not start with 0. Its minus may be U+2212, and it may have an exponent. */
gsize flow_notation_plain_number(const char *text, gsize length, char decimal, char plain[FLOW_NUMBER_CAPACITY]);

/* The two ways to read a date such as 03/04/2020. */
typedef enum { FLOW_DAY_FIRST, FLOW_MONTH_FIRST, FLOW_N_DATE_ORDERS } FlowDateOrder;
#define FLOW_EITHER_ORDER (1U << FLOW_DAY_FIRST | 1U << FLOW_MONTH_FIRST)

/* The `date-order` setting, which may be NULL, as the bits of the orders that it allows. */
gboolean flow_notation_read_date_order(const char *setting, guint *orders, GError **error);

/* Reads a date, perhaps with a time and a zone. Returns a bit, `1 << order`, for each order in which it is one, and
 * sets the nanoseconds for that order. A spelling that has only one meaning has both bits, and the same time twice. */
guint flow_notation_parse_time(const char *text, gsize length, gint64 nanoseconds[FLOW_N_DATE_ORDERS]);

typedef enum {
  FLOW_MISSING_NO,
  FLOW_MISSING_WORD, /* NA, null, #N/A and their like */
  FLOW_MISSING_MARK, /* a lone dash, dot or question mark, which may as well be text */
} FlowMissing;

FlowMissing flow_notation_missing(const char *text, gsize length);

G_END_DECLS
