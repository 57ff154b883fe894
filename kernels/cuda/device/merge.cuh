/* Combining a thread's states into states that other threads update too, in shared or in global memory.
 * Folds of one word, and the two words of a precise sum, use atomics. The others take a lock. */
#pragma once

#include "kernels/cuda/device/states.cuh"

enum Memory { SHARED, GLOBAL };

template <Memory memory> FLOW_INLINE void fence() {
  if constexpr (memory == SHARED)
    __threadfence_block();
  else
    __threadfence();
}

/* Shared memory adds only 32 bits in one instruction. */
template <Memory memory> FLOW_INLINE void add_integer(flow_u64 *target, flow_u64 value) {
  if constexpr (memory == GLOBAL) {
    atomicAdd(target, value);
  } else {
    flow_u32 *halves = reinterpret_cast<flow_u32 *>(target);
    const flow_u64 low = (flow_u64)atomicAdd(halves, (flow_u32)value) + (flow_u32)value;
    if (const flow_u32 high = (flow_u32)(value >> 32) + (flow_u32)(low >> 32))
      atomicAdd(halves + 1, high);
  }
}

template <FlowFold fold, Memory memory, int step>
FLOW_INLINE void merge_locked(volatile flow_u64 *target, flow_u32 *lock, const flow_u64 *state) {
  for (bool merged = false; !merged;) {
    if (fold == FLOW_FOLD_PICK && state[0] < target[0])
      return;
    merged = atomicCAS(lock, 0, 1) == 0;
    if (merged) {
      fence<memory>();
      flow_u64 sum[FLOW_FOLD_MOST_WORDS];
#pragma unroll
      for (int word = 0; word < flow_fold_words(fold); word++)
        sum[word] = target[word * step];
      flow_fold_combine(fold, sum, state);
#pragma unroll
      for (int word = 0; word < flow_fold_words(fold); word++)
        target[word * step] = sum[word];
      fence<memory>();
      atomicExch(lock, 0);
    }
  }
}

/* The target's words are `step` words apart. */
template <FlowFold fold, Memory memory, int step>
FLOW_INLINE void merge_state(flow_u64 *target, flow_u32 *lock, const flow_u64 *state) {
  if constexpr (fold == FLOW_FOLD_ADD) {
    if (state[0])
      add_integer<memory>(target, state[0]);
  } else if constexpr (fold == FLOW_FOLD_MAXIMUM) {
    if (memory == GLOBAL || state[0] > *static_cast<volatile flow_u64 *>(target))
      atomicMax(target, state[0]);
  } else if constexpr (fold == FLOW_FOLD_SUM) {
    atomicAdd(reinterpret_cast<flow_f64 *>(target), flow_f64_from_bits(state[0]));
  } else if constexpr (fold == FLOW_FOLD_PRECISE_SUM) {
    const flow_f64 value = flow_f64_from_bits(state[0]);
    const flow_f64 earlier = atomicAdd(reinterpret_cast<flow_f64 *>(target), value);
    if (const flow_f64 error = flow_f64_from_bits(state[1]) + flow_sum_error(earlier, value); error != 0)
      atomicAdd(reinterpret_cast<flow_f64 *>(target + step), error);
  } else if (state[fold == FLOW_FOLD_PICK ? 1 : 0]) {
    merge_locked<fold, memory, step>(target, lock, state);
  }
}

/* The same for one row's value. A count in shared memory must stay below 2^32, and then needs no carry. */
template <FlowFold fold, Memory memory, int step, typename T>
FLOW_INLINE void merge_value(flow_u64 *target, flow_u32 *lock, T value, flow_u64 order, flow_i64 ordinal) {
  if constexpr (fold == FLOW_FOLD_ADD && memory == SHARED && sizeof value == 1) {
    atomicAdd(reinterpret_cast<flow_u32 *>(target), (flow_u32)value);
  } else {
    flow_u64 state[FLOW_FOLD_MOST_WORDS];
    flow_fold_lift(fold, state, operand_bits(value), order, ordinal);
    merge_state<fold, memory, step>(target, lock, state);
  }
}
