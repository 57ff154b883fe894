/* Runs a hook of an element at a set time, in turn with its streaming thread. */
#pragma once

#include "plugins/base/element.h"

G_BEGIN_DECLS

/* Starts as zeros but for `element`, of which it is a part, and `hook`. Guarded by the element's stream lock. */
typedef struct {
  FlowElement *element;
  FlowElementHook hook;
  GstClock *clock;
  GstClockID entry; /* NULL unless the alarm is set */
} FlowAlarm;

/* `time` is as g_get_monotonic_time() gives. It replaces any time that was set before. */
void flow_alarm_set(FlowAlarm *alarm, gint64 time);
void flow_alarm_cancel(FlowAlarm *alarm);

G_END_DECLS
