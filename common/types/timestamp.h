/* Timestamps as ISO 8601 text, and from the calendar. */
#pragma once

#include "common/types/text.h"

G_BEGIN_DECLS

/* No field but the last is negative. */
typedef struct {
  int year, month, day, hour, minute, second, nanosecond;
  int minutes_east; /* of UTC */
} FlowCivilTime;

/* FALSE if there is no such time, or it is out of range. */
gboolean flow_timestamp_make(const FlowCivilTime *time, gint64 *nanoseconds);
gboolean flow_timestamp_parse(const char *text, gsize length, gint64 *nanoseconds);
/* Returns the length that it wrote. */
gsize flow_timestamp_format(gint64 nanoseconds, char text[FLOW_TEXT_CAPACITY]);

G_END_DECLS
