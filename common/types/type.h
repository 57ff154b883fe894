/* Column types and single values. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef enum {
  FLOW_TYPE_BOOL, /* one byte, 0 or 1 */
  FLOW_TYPE_I8,
  FLOW_TYPE_I16,
  FLOW_TYPE_I32,
  FLOW_TYPE_I64,
  FLOW_TYPE_U8,
  FLOW_TYPE_U16,
  FLOW_TYPE_U32,
  FLOW_TYPE_U64,
  FLOW_TYPE_F32,
  FLOW_TYPE_F64,
  FLOW_TYPE_TIMESTAMP, /* nanoseconds since 1970, UTC, held as i64 */
  FLOW_TYPE_STRING,    /* a code into a dictionary, held as u32 */
  FLOW_N_TYPES,
} FlowType;

/* One value of a type that is known from elsewhere. Bools and integers are extended to 64 bits, and an f32 leaves the
 * other four bytes zero, so `u` compares and hashes any value. */
typedef union {
  guint64 u;
  gint64 i;
  double f64;
  float f32;
} FlowScalar;

const char *flow_type_name(FlowType type);
/* Ignores case. */
gboolean flow_type_from_name(const char *name, FlowType *type);
gsize flow_type_size(FlowType type);
/* How values are held: i64 for a timestamp, u32 for a string, else the type itself. Graphs use only these. */
FlowType flow_type_physical(FlowType type);
gboolean flow_type_is_signed(FlowType type);   /* i8 to i64 */
gboolean flow_type_is_unsigned(FlowType type); /* u8 to u64 */
gboolean flow_type_is_integer(FlowType type);  /* either of those */
gboolean flow_type_is_float(FlowType type);

/* Reads or writes one value at an address of any alignment. */
FlowScalar flow_scalar_load(FlowType type, const void *address);
void flow_scalar_store(FlowType type, void *address, FlowScalar value);

G_END_DECLS
