#include "plugins/plot/ticks.h"

#include <math.h>

#include "common/expr/scalar.h"

/* Times are in microseconds here, as GLib's are. */
#define MONTH (G_TIME_SPAN_DAY * 365 / 12)
#define FIRST_MONDAY (4 * G_TIME_SPAN_DAY)

/* `factor` times ten to the power of `exponent`. */
typedef struct {
  int factor, exponent;
} Step;

static Step round_up(double least) {
  int exponent = (int)floor(log10(least));
  double factor = least / pow(10, exponent);
  if (factor > 5)
    return (Step){1, exponent + 1};
  return (Step){factor > 2 ? 5 : factor > 1 ? 2 : 1, exponent};
}

static double size_of(Step step) {
  return step.factor * pow(10, step.exponent);
}

static double least_step(const FlowScale *scale, guint steps) {
  return flow_scale_half_length(scale) / CLAMP(steps, 2, FLOW_MOST_TICKS - 2) * 2;
}

/* Numbers */

static void format_fixed(char *label, double value, int decimals) {
  char format[16];
  g_snprintf(format, sizeof format, "%%.%df", decimals);
  g_ascii_formatd(label, FLOW_TEXT_CAPACITY, format, value);
}

/* `digits` times ten to the power of `exponent`, as 1.5e9. Made from the integer, so that no rounding shows. */
static void format_scientific(char *label, gint64 digits, int exponent) {
  if (digits == 0) {
    g_strlcpy(label, "0", FLOW_TEXT_CAPACITY);
    return;
  }
  for (; digits % 10 == 0; digits /= 10)
    exponent++;
  char text[24];
  int length = g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT, ABS(digits));
  g_snprintf(label, FLOW_TEXT_CAPACITY, "%s%c%s%se%d", digits < 0 ? "-" : "", text[0], length > 1 ? "." : "", text + 1,
             exponent + length - 1);
}

void flow_ticks_of_numbers(FlowTicks *ticks, const FlowScale *scale, guint steps) {
  *ticks = (FlowTicks){0};
  Step step = round_up(CLAMP(least_step(scale, steps), scale->is_whole ? 1 : 0, 1e308));
  double size = size_of(step);
  double magnitude = MAX(fabs(scale->low), fabs(scale->high));
  gboolean is_fixed = magnitude >= 1e-4 && magnitude < 1e15 && (magnitude < 1e6 || step.exponent < 4);
  /* A tick on an end of the scale must survive the rounding of these quotients. */
  gint64 last = (gint64)floor(scale->high / size + 1e-9);
  for (gint64 i = (gint64)ceil(scale->low / size - 1e-9); i <= last && ticks->length < FLOW_MOST_TICKS; i++) {
    FlowTick *tick = &ticks->items[ticks->length++];
    tick->value = CLAMP((double)i * size, scale->low, scale->high);
    if (is_fixed)
      format_fixed(tick->label, (double)i * size, MAX(-step.exponent, 0));
    else
      format_scientific(tick->label, i * step.factor, step.exponent);
  }
}

/* Times */

static GDateTime *new_date(gint64 time) {
  return g_date_time_new_from_unix_utc(flow_floor_divide_i64(time, G_TIME_SPAN_SECOND));
}

static void format_time(char *label, gint64 time, const char *format) {
  g_autoptr(GDateTime) date = new_date(time);
  g_autofree char *text = g_date_time_format(date, format);
  g_strlcpy(label, text, FLOW_TEXT_CAPACITY);
}

static FlowTick *add_time(FlowTicks *ticks, gint64 time, const char *format) {
  FlowTick *tick = &ticks->items[ticks->length++];
  tick->value = (double)time * 1000;
  format_time(tick->label, time, format);
  return tick;
}

static void add_months(FlowTicks *ticks, gint64 low, gint64 high, double least_months) {
  int step = least_months > 6 ? 12 * (int)size_of(round_up(MAX(least_months / 12, 1))) : (int)ceil(least_months);
  if (step == 4 || step == 5)
    step = 6;
  g_autoptr(GDateTime) first = new_date(low);
  for (int month = g_date_time_get_year(first) * 12 / step * step; ticks->length < FLOW_MOST_TICKS; month += step) {
    g_autoptr(GDateTime) date = g_date_time_new_utc(month / 12, month % 12 + 1, 1, 0, 0, 0);
    gint64 time = g_date_time_to_unix(date) * G_TIME_SPAN_SECOND;
    if (time > high)
      return;
    if (time >= low)
      add_time(ticks, time, step < 12 ? "%Y-%m" : "%Y");
  }
}

/* 0 if only months are long enough. */
static gint64 choose_time_step(double least) {
  static const gint64 seconds[] = {1,    2,    5,    10,    15,    30,    60,    120,    300,    600,    900,
                                   1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 604800, 1209600};
  if (least <= G_TIME_SPAN_SECOND)
    return (gint64)size_of(round_up(MAX(least, 1)));
  for (gsize i = 0; i < G_N_ELEMENTS(seconds); i++)
    if ((double)(seconds[i] * G_TIME_SPAN_SECOND) >= least)
      return seconds[i] * G_TIME_SPAN_SECOND;
  return 0;
}

static void append_fraction(char *label, gint64 time, gint64 step) {
  int decimals = 6;
  for (; step % 10 == 0; step /= 10)
    decimals--;
  char digits[8];
  g_snprintf(digits, sizeof digits, ".%06d",
             (int)(time - flow_floor_divide_i64(time, G_TIME_SPAN_SECOND) * G_TIME_SPAN_SECOND));
  digits[1 + decimals] = '\0';
  g_strlcat(label, digits, FLOW_TEXT_CAPACITY);
}

void flow_ticks_of_times(FlowTicks *ticks, const FlowScale *scale, guint steps) {
  *ticks = (FlowTicks){0};
  gint64 low = (gint64)ceil(scale->low / 1000);
  gint64 high = (gint64)floor(scale->high / 1000);
  double least = least_step(scale, steps) / 1000;
  gint64 step = choose_time_step(least);
  if (step == 0) {
    gint64 month = MONTH;
    add_months(ticks, low, high, least / (double)month);
    return;
  }
  gboolean shows_date = FALSE;
  gint64 origin = step >= 7 * G_TIME_SPAN_DAY ? FIRST_MONDAY : 0;
  for (gint64 time = origin - flow_floor_divide_i64(origin - low, step) * step;
       time <= high && ticks->length < FLOW_MOST_TICKS; time += step) {
    gboolean is_date = step >= G_TIME_SPAN_MINUTE && time % G_TIME_SPAN_DAY == 0;
    FlowTick *tick = add_time(ticks, time, is_date ? "%Y-%m-%d" : step >= G_TIME_SPAN_MINUTE ? "%H:%M" : "%H:%M:%S");
    if (step < G_TIME_SPAN_SECOND)
      append_fraction(tick->label, time, step);
    shows_date |= is_date;
    if (ticks->length == 1)
      format_time(ticks->date, time, "%Y-%m-%d");
  }
  if (shows_date)
    ticks->date[0] = '\0';
}
