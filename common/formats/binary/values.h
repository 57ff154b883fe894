/* Single values of binary fields, as those of their columns. Addresses may have any alignment. */
#pragma once

#include "common/formats/binary/layout.h"

G_BEGIN_DECLS

typedef enum { FLOW_VALUE_GOOD, FLOW_VALUE_NULL, FLOW_VALUE_BAD } FlowValueState;

/* For any field but a string. */
FlowValueState flow_binary_read_value(const FlowBinaryField *field, const guint8 *address, FlowScalar *value);
/* A string without the zeros that pad it, in place or in `scratch`, which has the field's size. NULL if it has a number
 * that is no character. Bytes are not checked. */
const char *flow_binary_read_string(const FlowBinaryField *field, const guint8 *address, char *scratch, gsize *length);
/* What is wrong with a bad value, as the end of a sentence. */
char *flow_binary_describe_fault(const FlowBinaryField *field, const guint8 *address);

G_END_DECLS
