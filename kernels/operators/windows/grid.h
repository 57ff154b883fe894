/* Where windows lie in time. They are known by u64 numbers, which rise with time and stay below G_MAXUINT64.
 *
 * A row belongs to the numbers from the first to the last of its time. For tumbling and sliding windows a number is one
 * window. For sessions it is one instant, and a row covers those of [time, time + gap). */
#pragma once

#include "kernels/operators/extent.h"

G_BEGIN_DECLS

/* As the element's properties give them. Any may be NULL. */
typedef struct {
  const char *size, *slide, *gap, *lateness;
} FlowLengths;

typedef enum { FLOW_WINDOWS_TUMBLE, FLOW_WINDOWS_SLIDE, FLOW_WINDOWS_SESSIONS } FlowWindowKind;

typedef struct {
  FlowWindowKind kind;
  FlowType type;                    /* of times and lengths: i64 or f64 */
  FlowScalar size, slide, lateness; /* a session's size is the gap */
} FlowGrid;

/* Checks what can be known without the input. */
gboolean flow_lengths_check(const FlowLengths *lengths, gboolean has_time, GError **error);
gboolean flow_grid_init(FlowGrid *grid, const FlowLengths *lengths, const FlowTime *time, GError **error);
/* The most tumbling or sliding windows that a row can be in. */
gint64 flow_grid_overlap(const FlowGrid *grid);

/* Whether the bounds of a time's windows can be represented. The next three mean nothing for other times. */
FlowRef flow_grid_holds(const FlowGrid *grid, FlowBuilder *builder, FlowRef time);
/* Between windows that do not touch, the first is one more than the last. */
FlowRef flow_grid_first(const FlowGrid *grid, FlowBuilder *builder, FlowRef time);
FlowRef flow_grid_last(const FlowGrid *grid, FlowBuilder *builder, FlowRef time);
/* The watermark that a row of this time sets: the least number that it leaves open. */
FlowRef flow_grid_mark(const FlowGrid *grid, FlowBuilder *builder, FlowRef time);

FlowRef flow_grid_start(const FlowGrid *grid, FlowBuilder *builder, FlowRef number);
FlowRef flow_grid_end(const FlowGrid *grid, FlowBuilder *builder, FlowRef number);

G_END_DECLS
