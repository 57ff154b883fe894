/* Round numbers and times along a scale, and their labels. */
#pragma once

#include "common/types/text.h"
#include "plugins/plot/scale.h"

G_BEGIN_DECLS

#define FLOW_MOST_TICKS 32U

typedef struct {
  double value;
  char label[FLOW_TEXT_CAPACITY];
} FlowTick;

typedef struct {
  guint length;
  FlowTick items[FLOW_MOST_TICKS];
  char date[FLOW_TEXT_CAPACITY]; /* of times whose labels show none, else empty */
} FlowTicks;

/* Both cut the scale into at most about `steps` steps. */
void flow_ticks_of_numbers(FlowTicks *ticks, const FlowScale *scale, guint steps);
/* The scale is of nanoseconds since 1970. Labels are in UTC. */
void flow_ticks_of_times(FlowTicks *ticks, const FlowScale *scale, guint steps);

G_END_DECLS
