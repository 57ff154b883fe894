#include "common/types/type.h"

#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const struct {
  const char *name;
  gsize size;
} types[FLOW_N_TYPES] = {
    [FLOW_TYPE_BOOL] = {"bool", 1},     [FLOW_TYPE_I8] = {"i8", 1},   [FLOW_TYPE_I16] = {"i16", 2},
    [FLOW_TYPE_I32] = {"i32", 4},       [FLOW_TYPE_I64] = {"i64", 8}, [FLOW_TYPE_U8] = {"u8", 1},
    [FLOW_TYPE_U16] = {"u16", 2},       [FLOW_TYPE_U32] = {"u32", 4}, [FLOW_TYPE_U64] = {"u64", 8},
    [FLOW_TYPE_F32] = {"f32", 4},       [FLOW_TYPE_F64] = {"f64", 8}, [FLOW_TYPE_TIMESTAMP] = {"timestamp", 8},
    [FLOW_TYPE_STRING] = {"string", 4},
};

const char *flow_type_name(FlowType type) {
  return types[type].name;
}

gboolean flow_type_from_name(const char *name, FlowType *type) {
  for (FlowType candidate = 0; candidate < FLOW_N_TYPES; candidate++) {
    if (g_ascii_strcasecmp(name, types[candidate].name) == 0) {
      *type = candidate;
      return TRUE;
    }
  }
  return FALSE;
}

gsize flow_type_size(FlowType type) {
  return types[type].size;
}

FlowType flow_type_physical(FlowType type) {
  return type == FLOW_TYPE_TIMESTAMP ? FLOW_TYPE_I64 : type == FLOW_TYPE_STRING ? FLOW_TYPE_U32 : type;
}

gboolean flow_type_is_signed(FlowType type) {
  return type >= FLOW_TYPE_I8 && type <= FLOW_TYPE_I64;
}

gboolean flow_type_is_unsigned(FlowType type) {
  return type >= FLOW_TYPE_U8 && type <= FLOW_TYPE_U64;
}

gboolean flow_type_is_integer(FlowType type) {
  return flow_type_is_signed(type) || flow_type_is_unsigned(type);
}

gboolean flow_type_is_float(FlowType type) {
  return type == FLOW_TYPE_F32 || type == FLOW_TYPE_F64;
}

/* Each size has its own copy, which the compiler turns into one move. */
static inline void copy_value(void *target, const void *source, gsize size) {
  switch (size) {
  case 1: memcpy(target, source, 1); break;
  case 2: memcpy(target, source, 2); break;
  case 4: memcpy(target, source, 4); break;
  default: memcpy(target, source, 8); break;
  }
}

FlowScalar flow_scalar_load(FlowType type, const void *address) {
  FlowScalar value = {0};
  copy_value(&value, address, types[type].size);
  if (flow_type_is_signed(type)) {
    gsize unused_bits = 64 - 8 * types[type].size;
    value.i = (gint64)(value.u << unused_bits) >> unused_bits;
  }
  return value;
}

void flow_scalar_store(FlowType type, void *address, FlowScalar value) {
  copy_value(address, &value, types[type].size);
}
