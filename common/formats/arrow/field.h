/* What a column of an Arrow schema is read as. */
#pragma once

#include "common/formats/arrow/abi.h"
#include "common/types/type.h"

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

/* Returns whether the column is read without being named in `types`. */
gboolean flow_arrow_field_read(const struct ArrowSchema *column, FlowArrowField *field);
/* Distinct names for the children of a struct. */
GStrv flow_arrow_name_columns(const struct ArrowSchema *arrow);

G_END_DECLS
