/* Dates and times in the spellings of spreadsheets, mail and logs. strptime() would need the spelling beforehand, and
 * g_date_set_parse() goes by the locale and guesses the order in silence. */
#include "common/formats/text/notation.h"

#include "common/types/error.h"
#include "common/types/timestamp.h"

#include <string.h>

enum { SHORT_NAME = 3, YEAR_DIGITS = 4, FIRST_SHORT_YEAR = 69, NOON = 12, FRACTION_DIGITS = 9 };

typedef struct {
  const char *at, *end;
  FlowCivilTime time;
  gboolean may_swap; /* the day and the month */
} Reading;

static gboolean take(Reading *self, char wanted) {
  gboolean is_there = self->at < self->end && *self->at == wanted;
  self->at += is_there;
  return is_there;
}

static gboolean take_spaces(Reading *self) {
  const char *before = self->at;
  /* Newer locale data puts a narrow no-break space before AM and PM. */
  while (take(self, ' ') || (self->end - self->at >= 3 && memcmp(self->at, "\u202F", 3) == 0 && (self->at += 3)))
    continue;
  return self->at > before;
}

/* Returns how many digits it took, up to `most`. */
static int take_number(Reading *self, int most, int *number) {
  int digits = 0;
  for (*number = 0; digits < most && self->at < self->end && g_ascii_isdigit(*self->at); digits++)
    *number = *number * 10 + (*self->at++ - '0');
  return digits;
}

static gsize count_letters(const Reading *self) {
  gsize count = 0;
  while (self->at + count < self->end && g_ascii_isalpha(self->at[count]))
    count++;
  return count;
}

static gboolean take_word(Reading *self, const char *word) {
  gsize length = strlen(word);
  gboolean is_there = count_letters(self) == length && g_ascii_strncasecmp(self->at, word, length) == 0;
  self->at += is_there ? length : 0;
  return is_there;
}

/* A name, whole or cut to three or four letters. Returns its place from 1, or 0. */
static int take_name(Reading *self, const char *const *names, int count) {
  gsize length = count_letters(self);
  for (int i = 0; length >= SHORT_NAME && i < count; i++) {
    if ((*self->at & ~('a' - 'A')) == *names[i] && (length <= SHORT_NAME + 1 || length == strlen(names[i])) &&
        g_ascii_strncasecmp(self->at, names[i], length) == 0) {
      self->at += length;
      take(self, '.');
      return i + 1;
    }
  }
  return 0;
}

static gboolean take_month(Reading *self) {
  static const char *const names[] = {"January", "February", "March",     "April",   "May",      "June",
                                      "July",    "August",   "September", "October", "November", "December"};
  self->time.month = take_name(self, names, G_N_ELEMENTS(names));
  return self->time.month > 0;
}

static void skip_weekday(Reading *self) {
  static const char *const names[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
  if (take_name(self, names, G_N_ELEMENTS(names))) {
    take(self, ',');
    take_spaces(self);
  }
}

static gboolean take_year(Reading *self, gboolean may_be_short) {
  int *year = &self->time.year;
  int digits = take_number(self, YEAR_DIGITS, year);
  if (digits == 2)
    *year += *year < FIRST_SHORT_YEAR ? 2000 : 1900;
  return digits == YEAR_DIGITS || (digits == 2 && may_be_short);
}

static gboolean take_gap(Reading *self) {
  gboolean has_mark = take(self, '-') || take(self, '/') || take(self, ',') || take(self, '.');
  return take_spaces(self) || has_mark;
}

static void skip_ordinal(Reading *self) {
  (void)(take_word(self, "st") || take_word(self, "nd") || take_word(self, "rd") || take_word(self, "th"));
}

/* Digits finer than a nanosecond would be lost, so they must be zeros. */
static gboolean take_fraction(Reading *self) {
  int digits = take_number(self, FRACTION_DIGITS, &self->time.nanosecond);
  for (int place = digits; place < FRACTION_DIGITS; place++)
    self->time.nanosecond *= 10;
  while (take(self, '0'))
    continue;
  return digits > 0;
}

static gboolean take_offset(Reading *self) {
  gboolean is_west = take(self, '-');
  if (!is_west && !take(self, '+'))
    return TRUE;
  int hours = 0;
  int minutes = 0;
  if (!take_number(self, 2, &hours))
    return FALSE;
  gboolean has_colon = take(self, ':');
  int digits = take_number(self, 2, &minutes);
  self->time.minutes_east = (is_west ? -1 : 1) * (hours * 60 + minutes);
  return hours < 24 && minutes < 60 && (digits == 2 || (digits == 0 && !has_colon));
}

/* Names that stand for several zones, such as CST, IST and BST, are left out. */
static gboolean take_zone(Reading *self) {
  static const struct {
    const char *name;
    int hours;
  } zones[] = {{"EST", -5}, {"EDT", -4}, {"MST", -7},  {"MDT", -6}, {"PST", -8}, {"PDT", -7},
               {"WET", 0},  {"WEST", 1}, {"CET", 1},   {"CEST", 2}, {"EET", 2},  {"EEST", 3},
               {"JST", 9},  {"KST", 9},  {"AEST", 10}, {"AEDT", 11}};
  take_spaces(self);
  for (gsize i = 0; i < G_N_ELEMENTS(zones) && count_letters(self) > 0; i++) {
    if (take_word(self, zones[i].name)) {
      self->time.minutes_east = zones[i].hours * 60;
      return TRUE;
    }
  }
  if (take_word(self, "Z"))
    return TRUE;
  (void)(take_word(self, "UTC") || take_word(self, "GMT") || take_word(self, "UT"));
  return take_offset(self);
}

static gboolean take_clock(Reading *self) {
  FlowCivilTime *time = &self->time;
  if (!take_number(self, 2, &time->hour))
    return FALSE;
  gboolean has_minutes = take(self, ':');
  if (has_minutes && take_number(self, 2, &time->minute) != 2)
    return FALSE;
  if (has_minutes && take(self, ':') &&
      (take_number(self, 2, &time->second) != 2 || ((take(self, '.') || take(self, ',')) && !take_fraction(self))))
    return FALSE;
  take_spaces(self);
  gboolean is_morning = take_word(self, "AM");
  if (!is_morning && !take_word(self, "PM"))
    return has_minutes && take_zone(self);
  gboolean is_valid = time->hour >= 1 && time->hour <= NOON;
  time->hour = time->hour % NOON + (is_morning ? 0 : NOON);
  return is_valid && take_zone(self);
}

static gboolean take_any_time(Reading *self) {
  if (self->at == self->end)
    return TRUE;
  gboolean has_mark = take(self, 'T') || take(self, ',') || take(self, ':') || take(self, '_');
  if (!take_spaces(self) && !has_mark)
    return FALSE;
  if (take_word(self, "at"))
    take_spaces(self);
  return take_clock(self);
}

/* Feb 29, 2024 13:05, or as `date` has it: Feb 29 13:05:09 UTC 2024. */
static gboolean read_month_first(Reading *self) {
  if (!take_gap(self) || !take_number(self, 2, &self->time.day))
    return FALSE;
  skip_ordinal(self);
  if (!take_gap(self))
    return FALSE;
  Reading before = *self;
  if (take_year(self, FALSE))
    return take_any_time(self);
  *self = before;
  if (!take_clock(self))
    return FALSE;
  take_spaces(self);
  return take_year(self, FALSE);
}

/* The rest of 20240229T130509Z. */
static gboolean read_compact(Reading *self) {
  FlowCivilTime *time = &self->time;
  if (take_number(self, 2, &time->month) != 2 || take_number(self, 2, &time->day) != 2 || !take(self, 'T') ||
      take_number(self, 2, &time->hour) != 2 || take_number(self, 2, &time->minute) != 2 ||
      take_number(self, 2, &time->second) == 1)
    return FALSE;
  return (!take(self, '.') || take_fraction(self)) && take_zone(self);
}

static char take_date_mark(Reading *self) {
  char mark = (char)(self->at < self->end ? *self->at : 0);
  return (char)(take(self, '-') || take(self, '/') || take(self, '.') ? mark : '\0');
}

static gboolean read_year_first(Reading *self) {
  char mark = take_date_mark(self);
  if (!mark)
    return read_compact(self);
  return (take_month(self) || take_number(self, 2, &self->time.month)) && take(self, mark) &&
         take_number(self, 2, &self->time.day) && take_any_time(self);
}

/* With points the day is always first. Short years are refused where the date could as well be a version or a code. */
static gboolean read_year_last(Reading *self, int day_digits) {
  Reading before = *self;
  skip_ordinal(self);
  take_gap(self);
  if (take_month(self)) {
    take_gap(self);
    return take_year(self, TRUE) && take_any_time(self);
  }
  *self = before;
  char mark = take_date_mark(self);
  int month_digits = take_number(self, 2, &self->time.month);
  self->may_swap = mark != '.';
  gboolean may_be_short = mark == '/' || (mark == '.' && day_digits == 2 && month_digits == 2);
  return mark && month_digits && take(self, mark) && take_year(self, may_be_short) && take_any_time(self);
}

static gboolean read_time(Reading *self) {
  skip_weekday(self);
  if (take_month(self))
    return read_month_first(self);
  int first = 0;
  int digits = take_number(self, YEAR_DIGITS, &first);
  if (self->at == self->end)
    return FALSE;
  self->time.year = self->time.day = first;
  return digits == YEAR_DIGITS ? read_year_first(self) : (digits == 1 || digits == 2) && read_year_last(self, digits);
}

guint flow_notation_parse_time(const char *text, gsize length, gint64 nanoseconds[FLOW_N_DATE_ORDERS]) {
  Reading self = {.at = text, .end = text + length};
  if (!flow_timestamp_parse(text, length, &nanoseconds[FLOW_DAY_FIRST])) {
    if (!read_time(&self) || self.at != self.end)
      return 0;
    guint orders = (guint)flow_timestamp_make(&self.time, &nanoseconds[FLOW_DAY_FIRST]) << FLOW_DAY_FIRST;
    FlowCivilTime other = self.time;
    if (self.may_swap) {
      other.month = self.time.day;
      other.day = self.time.month;
    }
    return orders | (guint)flow_timestamp_make(&other, &nanoseconds[FLOW_MONTH_FIRST]) << FLOW_MONTH_FIRST;
  }
  nanoseconds[FLOW_MONTH_FIRST] = nanoseconds[FLOW_DAY_FIRST];
  return FLOW_EITHER_ORDER;
}

gboolean flow_notation_read_date_order(const char *setting, guint *orders, GError **error) {
  *orders = !setting || g_ascii_strcasecmp(setting, "auto") == 0 ? FLOW_EITHER_ORDER
            : g_ascii_strcasecmp(setting, "dmy") == 0            ? 1U << FLOW_DAY_FIRST
            : g_ascii_strcasecmp(setting, "mdy") == 0            ? 1U << FLOW_MONTH_FIRST
                                                                 : 0;
  return *orders || flow_fail(error, FLOW_ERROR_SETTING, "date-order must be dmy, mdy or auto, not '%s'.", setting);
}
