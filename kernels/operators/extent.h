/* Times, and lengths along them: the properties `time`, `size` and their kin. */
#pragma once

#include "kernels/operators/aggregation.h"

G_BEGIN_DECLS

typedef struct {
  FlowType type;   /* of the expression; i64 if there is none, and lengths count rows */
  gboolean is_set; /* there is an expression */
  guint argument;  /* of the aggregation */
  FlowSyntax *syntax;
} FlowTime;

/* Checks that `text`, unless it is blank, is a number or a timestamp, and adds it to the aggregation. */
gboolean flow_time_init(FlowTime *time, const char *text, FlowAggregation *aggregation, GError **error);
void flow_time_clear(FlowTime *time);

/* Times and lengths are f64s if the expression is a float, and else i64s. */
static inline FlowType flow_time_working_type(const FlowTime *time) {
  return flow_type_is_float(time->type) ? FLOW_TYPE_F64 : FLOW_TYPE_I64;
}

/* A row's time in that type. It is not valid if it is null, not finite, or a u64 that no i64 can hold. */
FlowTerm flow_time_read(const FlowTime *time, FlowBuilder *builder, const FlowLiftedRow *row);
/* A time as users would write it. */
char *flow_time_format(const FlowTime *time, FlowScalar value);

/* Checks what can be known of the property `name` without the input: its text is NULL, or a number such as `1000`,
 * `1e6` or `2.5`, or a duration such as `5min`, which needs `time`. It must be above 0, or may be 0 if `may_be_zero`.
 */
gboolean flow_extent_check(const char *name, const char *text, gboolean has_time, gboolean may_be_zero, GError **error);
/* Reads such text, in the working type. A timestamp needs a unit, a float has none, and an integer needs a whole
 * number. Leaves `*value` alone
 * if the text is NULL. */
gboolean flow_extent_read(const char *name, const char *text, const FlowTime *time, gboolean may_be_zero,
                          FlowScalar *value, GError **error);

G_END_DECLS
