/* Strings are codes, so kernels cannot work on their text. A step does that on the host, once for each string of a
 * dictionary, and leaves a table that kernels index by code, a new dictionary, or both. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

typedef enum {
  /* These give a dictionary. */
  FLOW_STRING_COLUMN,    /* that of input column number `subject` */
  FLOW_STRING_PARAMETER, /* parameter number `subject`, alone */
  FLOW_STRING_LITERAL,   /* `text`, alone */

  /* These give a dictionary, and for each string of `subject` the code of its result there. */
  FLOW_STRING_LOWER,
  FLOW_STRING_UPPER,
  FLOW_STRING_MERGE, /* the string itself, among those of `other`, which keep their codes */

  /* These give a value for each string of `subject`. */
  FLOW_STRING_FIND, /* its code in `other`, or G_MAXUINT32 */
  FLOW_STRING_RANK, /* its place in byte order */
  FLOW_STRING_LENGTH,
  FLOW_STRING_PARSE,       /* what it spells */
  FLOW_STRING_PARSES,      /* whether it spells a `parsed` */
  FLOW_STRING_COMPARE,     /* -1, 0 or 1, against the one string of `other` */
  FLOW_STRING_CONTAINS,    /* the one string of `other` */
  FLOW_STRING_STARTS_WITH, /* the one string of `other` */
} FlowStringOp;

typedef struct {
  FlowStringOp op;
  guint subject, other; /* earlier steps that give dictionaries; `other` repeats `subject` where it has no use */
  FlowType parsed;
  char *text;
  gboolean is_single; /* it works on one string, so its value is bound as a scalar and not as a table */
} FlowStringStep;

/* It may hold NULs, and need not be UTF-8. */
typedef struct {
  const char *bytes;
  gsize length;
} FlowText;

static inline gboolean flow_string_op_is_source(FlowStringOp op) {
  return op <= FLOW_STRING_LITERAL;
}

static inline gboolean flow_string_op_gives_dictionary(FlowStringOp op) {
  return op <= FLOW_STRING_MERGE;
}

/* The type of the values that a step gives. */
FlowType flow_string_step_type(const FlowStringStep *step);
/* For one string, a step from FLOW_STRING_LENGTH on. */
FlowScalar flow_string_step_compute(const FlowStringStep *step, FlowText subject, FlowText other);
/* For one string, FLOW_STRING_LOWER or FLOW_STRING_UPPER. Replaces the content of `result`. */
void flow_string_change_case(FlowStringOp op, FlowText subject, GString *result);

G_END_DECLS
