/* What a generated row function may use. */
#pragma once

#include "common/batch/fold.h"
#include "common/expr/neighbour.h"
#include "kernels/cuda/device/launch.h"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

struct Slots {
  FlowSlot at[FLOW_SLOTS];
};

template <typename T> FLOW_INLINE T flow_scalar(const FlowSlot &slot) {
  T value;
  memcpy(&value, &slot.length, sizeof value);
  return value;
}

template <typename T, bool is_dense = false> FLOW_INLINE T flow_element(const FlowSlot &slot, flow_i64 index) {
  const flow_i64 stride = is_dense ? (flow_i64)sizeof(T) : slot.stride;
  return __ldg(reinterpret_cast<const T *>(slot.address + slot.offset + index * stride));
}

FLOW_INLINE flow_bool flow_bit(const FlowSlot &slot, flow_i64 index) {
  const flow_u64 bit = slot.offset + index;
  return __ldg(reinterpret_cast<const flow_u8 *>(slot.address) + bit / 8) >> bit % 8 & 1;
}

template <typename T, bool is_dense> FLOW_INLINE T flow_gather(const FlowSlot &slot, flow_i64 index) {
  return (flow_u64)index < (flow_u64)slot.length ? flow_element<T, is_dense>(slot, index) : T(0);
}

template <typename T, bool is_dense>
FLOW_INLINE T flow_gather_neighbour(const FlowSlot &slot, FlowNeighbour neighbour, flow_i64 index) {
  return flow_gather<T, is_dense>(slot, flow_neighbour_index(neighbour, index));
}

FLOW_INLINE flow_bool flow_gather_bit(const FlowSlot &slot, flow_i64 index) {
  return (flow_u64)index < (flow_u64)slot.length ? flow_bit(slot, index) : 0;
}

FLOW_INLINE flow_i64 flow_selected(const FlowSlot &slot, flow_i64 index) {
  return flow_selected_position(reinterpret_cast<const flow_u64 *>(slot.address + slot.offset), slot.length, index);
}

FLOW_INLINE flow_i64 flow_search_slot(const FlowSlot &slot, flow_u64 value, flow_i64 low, flow_i64 high) {
  return flow_search(slot.address + slot.offset, slot.stride, slot.length, value, low, high);
}
