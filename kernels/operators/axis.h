/* One axis of a sweep: a range, a linspace or a list. */
#pragma once

#include "common/batch/batch.h"
#include "common/expr/syntax.h"

G_BEGIN_DECLS

typedef enum { FLOW_AXIS_RANGE, FLOW_AXIS_LINSPACE, FLOW_AXIS_LIST } FlowAxisKind;

typedef struct {
  FlowAxisKind kind;
  FlowType type;
  gint64 size;
  FlowScalar start, step, stop; /* i64s for a range, f64s for a linspace */
  guint8 *values;               /* of a list */
  guint8 *valid;                /* a bool for each; NULL if none is null */
  FlowDictionary *dictionary;   /* of a list of strings */
} FlowAxis;

/* The most slots that an axis reads. */
#define FLOW_AXIS_SLOTS 3U

/* Fills a zeroed axis, which must be cleared even after a failure. */
gboolean flow_axis_init(FlowAxis *axis, const FlowSyntax *syntax, GError **error);
void flow_axis_clear(FlowAxis *axis);

/* The axis's value at `position`, an i64 below its size, over slots from `first_slot` on. */
FlowTerm flow_axis_build(const FlowAxis *axis, FlowBuilder *builder, FlowRef position, guint first_slot);
/* Fills the zeroed bindings of those slots. The caller owns their storage, even after a failure. */
gboolean flow_axis_bind(const FlowAxis *axis, FlowStream *stream, FlowBinding *bindings, GError **error);

G_END_DECLS
