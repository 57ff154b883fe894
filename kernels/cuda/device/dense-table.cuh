/* A keyed reduction's dense table, in which a key is the address of its states. A cell holds a `States` or,
 * if there are no folds, a bit. */
#pragma once

#include "kernels/cuda/device/key.cuh"

/* The key's cell, or -1 if it lies outside the table. */
FLOW_INLINE int find_cell(const FlowDense &dense, const Key &key) {
  flow_u32 cell = 0;
  bool is_inside = true;
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++) {
    const flow_u64 offset = key.words[word] - dense.low[word];
    is_inside &= offset < dense.span[word];
    cell = cell * dense.span[word] + (flow_u32)offset;
  }
  return is_inside ? (int)cell : -1;
}

FLOW_INLINE flow_u32 *bits_of(const FlowDense &dense) {
  return reinterpret_cast<flow_u32 *>(dense.states + 1);
}

FLOW_INLINE Key key_of_cell(const FlowDense &dense, flow_u32 cell) {
  Key key;
#pragma unroll
  for (int word = FLOW_KEY_WORDS - 1; word >= 0; word--) {
    key.words[word] = dense.low[word] + cell % dense.span[word];
    cell /= dense.span[word];
  }
  return key;
}
