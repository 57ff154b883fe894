/* What the columns of an Arrow schema become: their names, their types, and which of them cannot be read. */
#pragma once

#include "plugins/arrow/source.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_ARROW_UNSUPPORTED,
  FLOW_ARROW_NULLS,
  FLOW_ARROW_BITS,
  FLOW_ARROW_NUMBERS,
  FLOW_ARROW_HALF_FLOATS,
  FLOW_ARROW_TIMES, /* signed counts of a unit */
  FLOW_ARROW_DECIMALS,
  FLOW_ARROW_BYTES, /* between offsets */
  FLOW_ARROW_BYTE_VIEWS,
  FLOW_ARROW_FIXED_BYTES,
} FlowArrowLayout;

/* How a column that is read lies in Arrow. For one with a dictionary, this is of the dictionary's values. */
typedef struct {
  FlowArrowLayout layout;
  FlowType own_type; /* of its values before any cast; string for decimals and bytes */
  gsize size;        /* of a value, or of an offset */
  gint64 scale;      /* nanoseconds in the unit of times, or digits after the point of decimals */
  gboolean has_dictionary;
  FlowType index_type;
  FlowType type; /* that it is read as */
} FlowArrowField;

/* After FLOW_ARROW_SCHEMA: selects the columns that can be read, with `types` overriding theirs, and returns their
 * schema. `*fields` is replaced by an array with an element for each. `earlier` is the schema of the inputs before, or
 * NULL, and it is an error to differ from it. */
FlowSchema *flow_arrow_fields_select(FlowArrowSource *source, const char *subject, const FlowSchema *types,
                                     const FlowSchema *earlier, FlowArrowField **fields, GError **error);

G_END_DECLS
