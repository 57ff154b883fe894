/* GDateTime stops at microseconds and allocates each value, so the calendar is worked out here. */
#include "common/types/timestamp.h"

#include <string.h>

#define SECOND G_GINT64_CONSTANT(1000000000)
#define SECONDS_A_DAY G_GINT64_CONSTANT(86400)

enum { FRACTION_DIGITS = 9, DAYS_BEFORE_1970 = 719162 };

typedef struct {
  const char *at, *end;
} Cursor;

static inline gboolean is_leap(int year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* Days from 1970 to the first of a month. Month 13 is the next January. */
static inline int first_day(int year, int month) {
  static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  int past = year - 1;
  int leap_days = past / 4 - past / 100 + past / 400 + (month > 2 && is_leap(year));
  return past * 365 + leap_days + days_before[month - 1] - DAYS_BEFORE_1970;
}

static inline gboolean take(Cursor *cursor, char wanted) {
  if (cursor->at == cursor->end || *cursor->at != wanted)
    return FALSE;
  cursor->at++;
  return TRUE;
}

/* Exactly two digits, which make no more than `most`. */
static inline gboolean take_pair(Cursor *cursor, int most, int *number) {
  if (cursor->end - cursor->at < 2)
    return FALSE;
  guint tens = (guchar)cursor->at[0] - (guint)'0';
  guint units = (guchar)cursor->at[1] - (guint)'0';
  if (tens > 9 || units > 9)
    return FALSE;
  cursor->at += 2;
  *number = (int)(tens * 10 + units);
  return *number <= most;
}

static gboolean take_date(Cursor *cursor, gint64 *seconds) {
  int century = 0;
  int year = 0;
  int month = 0;
  int day = 0;
  if (!take_pair(cursor, 99, &century) || !take_pair(cursor, 99, &year) || !take(cursor, '-') ||
      !take_pair(cursor, 12, &month) || !take(cursor, '-') || !take_pair(cursor, 31, &day) || month == 0 || day == 0)
    return FALSE;
  year += century * 100;
  int days = first_day(year, month) + day - 1;
  *seconds = days * SECONDS_A_DAY;
  return day <= 28 || days < first_day(year, month + 1);
}

/* Digits finer than a nanosecond would be lost, so they must be zeros. */
static gboolean take_fraction(Cursor *cursor, gint64 *nanoseconds) {
  const char *first = cursor->at;
  gint64 unit = SECOND;
  for (; cursor->at < cursor->end && g_ascii_isdigit(*cursor->at); cursor->at++) {
    unit /= 10;
    if (unit == 0 && *cursor->at != '0')
      return FALSE;
    *nanoseconds += (*cursor->at - '0') * unit;
  }
  return cursor->at > first;
}

static gboolean take_time(Cursor *cursor, gint64 *seconds, gint64 *nanoseconds) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!take_pair(cursor, 23, &hour) || !take(cursor, ':') || !take_pair(cursor, 59, &minute))
    return FALSE;
  if (take(cursor, ':')) {
    if (!take_pair(cursor, 59, &second))
      return FALSE;
    if ((take(cursor, '.') || take(cursor, ',')) && !take_fraction(cursor, nanoseconds))
      return FALSE;
  }
  *seconds += (hour * 60 + minute) * 60 + second;
  return TRUE;
}

/* All that is left must be a zone, or nothing. */
static gboolean take_zone(Cursor *cursor, gint64 *seconds) {
  if (cursor->at == cursor->end)
    return TRUE;
  take(cursor, ' ');
  if (take(cursor, 'Z') || take(cursor, 'z'))
    return cursor->at == cursor->end;
  if (cursor->end - cursor->at == 3 && memcmp(cursor->at, "UTC", 3) == 0)
    return TRUE;
  gboolean west = take(cursor, '-');
  int hours = 0;
  int minutes = 0;
  if (!(west || take(cursor, '+')) || !take_pair(cursor, 23, &hours))
    return FALSE;
  if ((take(cursor, ':') || cursor->at < cursor->end) && !take_pair(cursor, 59, &minutes))
    return FALSE;
  gint64 offset = (gint64)(hours * 60 + minutes) * 60;
  *seconds += west ? offset : -offset;
  return cursor->at == cursor->end;
}

static gboolean add_up(gint64 seconds, gint64 fraction, gint64 *nanoseconds) {
  /* The earliest second is only partly in range, so count back from the next one. */
  if (seconds < 0) {
    seconds++;
    fraction -= SECOND;
  }
  return !__builtin_mul_overflow(seconds, SECOND, nanoseconds) &&
         !__builtin_add_overflow(*nanoseconds, fraction, nanoseconds);
}

gboolean flow_timestamp_make(const FlowCivilTime *time, gint64 *nanoseconds) {
  if (time->month < 1 || time->month > 12 || time->day < 1 || time->hour > 23 || time->minute > 59 || time->second > 59)
    return FALSE;
  int days = first_day(time->year, time->month) + time->day - 1;
  int seconds = (time->hour * 60 + time->minute - time->minutes_east) * 60 + time->second;
  return days < first_day(time->year, time->month + 1) &&
         add_up(days * SECONDS_A_DAY + seconds, time->nanosecond, nanoseconds);
}

gboolean flow_timestamp_parse(const char *text, gsize length, gint64 *nanoseconds) {
  Cursor cursor = {text, text + length};
  gint64 seconds = 0;
  gint64 fraction = 0;
  if (!take_date(&cursor, &seconds))
    return FALSE;
  if (cursor.at < cursor.end && !((take(&cursor, ' ') || take(&cursor, 'T') || take(&cursor, 't')) &&
                                  take_time(&cursor, &seconds, &fraction) && take_zone(&cursor, &seconds)))
    return FALSE;
  return add_up(seconds, fraction, nanoseconds);
}

static char *put_number(char *text, gint64 number, int digits, char after) {
  for (int place = digits - 1; place >= 0; place--, number /= 10)
    text[place] = (char)('0' + number % 10);
  text[digits] = after;
  return text + digits + 1;
}

static gint64 divide_down(gint64 number, gint64 divisor, gint64 *remainder) {
  gboolean borrow = number % divisor < 0;
  *remainder = number % divisor + (borrow ? divisor : 0);
  return number / divisor - borrow;
}

static char *put_date(char *text, int days) {
  /* The guess is no later than the truth. */
  int year = 1969 + days / (days < 0 ? 365 : 366);
  while (first_day(year + 1, 1) <= days)
    year++;
  int month = 1;
  while (month < 12 && first_day(year, month + 1) <= days)
    month++;
  text = put_number(text, year, 4, '-');
  text = put_number(text, month, 2, '-');
  return put_number(text, days - first_day(year, month) + 1, 2, 'T');
}

gsize flow_timestamp_format(gint64 nanoseconds, char text[FLOW_TEXT_CAPACITY]) {
  gint64 fraction = 0;
  gint64 seconds = 0;
  gint64 days = divide_down(divide_down(nanoseconds, SECOND, &fraction), SECONDS_A_DAY, &seconds);
  char *end = put_date(text, (int)days);
  end = put_number(end, seconds / 3600, 2, ':');
  end = put_number(end, seconds / 60 % 60, 2, ':');
  end = put_number(end, seconds % 60, 2, fraction ? '.' : 'Z');
  if (fraction) {
    int digits = FRACTION_DIGITS;
    for (; fraction % 1000 == 0; fraction /= 1000)
      digits -= 3;
    end = put_number(end, fraction, digits, 'Z');
  }
  return end - text;
}
