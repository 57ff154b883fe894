#include "plugins/plot/scale.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The part of the values' range that is left clear at each end. */
#define MARGIN 0.04
/* Past so many places, bars are hardly a pixel wide. */
#define MOST_BAR_PLACES 4096U
#define SECOND 1e9

/* With no values, `low` stays above `high`. */
static FlowScale find_extent(const FlowPlotPoints *points, guint first, guint end) {
  FlowScale scale = {INFINITY, -INFINITY, .is_whole = TRUE};
  for (guint i = first; i < end; i++) {
    for (gint64 row = 0; row < points->rows; row++) {
      double value = points->columns[i][row];
      if (isnan(value) || isnan(points->columns[0][row]))
        continue;
      scale.low = MIN(scale.low, value);
      scale.high = MAX(scale.high, value);
      scale.is_whole = scale.is_whole && value == floor(value);
    }
  }
  return scale;
}

static void widen(FlowScale *scale, double below, double above) {
  scale->low = MAX(scale->low - below, -DBL_MAX);
  scale->high = MIN(scale->high + above, DBL_MAX);
}

static double magnitude_of(const FlowScale *scale) {
  return MAX(fabs(scale->low), fabs(scale->high));
}

/* Whether doubles are too coarse to put ticks between the ends. */
static gboolean is_flat(const FlowScale *scale) {
  return flow_scale_half_length(scale) <= MAX(magnitude_of(scale) * 16 * DBL_EPSILON, 1e-300);
}

static double room_around_flat(const FlowScale *scale) {
  double magnitude = magnitude_of(scale);
  return magnitude < 1e-290 ? 1 : MAX(magnitude / 10, scale->is_whole ? 1 : 0);
}

static guint find_place(const double *sorted, guint length, double value) {
  guint low = 0;
  while (low < length) {
    guint middle = (low + length) / 2;
    if (sorted[middle] < value)
      low = middle + 1;
    else
      length = middle;
  }
  return low;
}

/* The least distance between two different values of x. */
static double find_slot(const FlowPlotPoints *points, const FlowScale *scale) {
  g_autofree double *places = g_new(double, MOST_BAR_PLACES);
  guint length = 0;
  for (gint64 row = 0; row < points->rows; row++) {
    double x = points->columns[0][row];
    guint place = find_place(places, length, x);
    if (isnan(x) || (place < length && places[place] == x))
      continue;
    if (length == MOST_BAR_PLACES)
      return flow_scale_half_length(scale) / MOST_BAR_PLACES;
    memmove(places + place + 1, places + place, (length++ - place) * sizeof *places);
    places[place] = x;
  }
  double slot = DBL_MAX;
  for (guint i = 1; i < length; i++)
    slot = MIN(slot, places[i] - places[i - 1]);
  return slot;
}

FlowScale flow_scale_of_x(const FlowPlotPoints *points, FlowChartKind kind) {
  FlowType type = points->schema->fields[0].type;
  if (type == FLOW_TYPE_STRING)
    return (FlowScale){-0.5, MAX(flow_dictionary_size(points->categories), 1) - 0.5, TRUE, 1};
  FlowScale scale = find_extent(points, 0, 1);
  if (scale.low > scale.high)
    return (FlowScale){0, type == FLOW_TYPE_TIMESTAMP ? SECOND : 1, TRUE, 1};
  double room = flow_scale_half_length(&scale) * (2 * MARGIN);
  if (is_flat(&scale)) {
    room = scale.slot = type == FLOW_TYPE_TIMESTAMP ? SECOND : room_around_flat(&scale);
  } else if (kind == FLOW_CHART_BAR) {
    scale.slot = find_slot(points, &scale);
    room = MAX(room, scale.slot / 2);
  }
  widen(&scale, room, room);
  return scale;
}

FlowScale flow_scale_of_y(const FlowPlotPoints *points, FlowChartKind kind, double low, double high) {
  FlowScale scale = find_extent(points, 1, points->schema->n_fields);
  if (scale.low > scale.high)
    scale = (FlowScale){.low = 0, .high = 1};
  if (kind == FLOW_CHART_BAR) {
    scale.low = MIN(scale.low, 0);
    scale.high = MAX(scale.high, 0);
  }
  /* fmin() and fmax() ignore a NaN. */
  scale.low = isnan(low) ? fmin(scale.low, high) : low;
  scale.high = isnan(high) ? fmax(scale.high, low) : high;
  scale.is_whole = scale.is_whole && isnan(low) && isnan(high);
  if (is_flat(&scale)) {
    double room = room_around_flat(&scale);
    FlowScale wider = scale;
    widen(&wider, isnan(low) ? room : 0, isnan(high) ? room : 0);
    if (is_flat(&wider))
      widen(&wider, room, room);
    return wider;
  }
  double room = flow_scale_half_length(&scale) * (2 * MARGIN);
  gboolean is_bar = kind == FLOW_CHART_BAR;
  widen(&scale, !isnan(low) || (is_bar && scale.low == 0) ? 0 : room,
        !isnan(high) || (is_bar && scale.high == 0) ? 0 : room);
  return scale;
}
