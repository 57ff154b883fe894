/* A keyed reduction's table in device memory. The host sees to it that there is always room for a new record.
 * If any fold needs a lock, it is the last word of the record. */
#pragma once

#include "kernels/cuda/device/key.cuh"
#include "kernels/cuda/device/merge.cuh"

/* A place in the index holds this while a thread makes its record. */
constexpr flow_u32 BEING_MADE = 0xffffffffU;

/* Atomics on one address queue, so `lanes`, which must all call this, share one. */
FLOW_INLINE flow_u32 take_record_number(const FlowTable &table, flow_u32 lanes) {
  const flow_u32 rank = __popc(lanes & ((1U << threadIdx.x % WARP) - 1));
  const flow_u32 first = rank == 0 ? atomicAdd(table.count, __popc(lanes)) : 0;
  return __shfl_sync(lanes, first, __ffs(lanes) - 1) + rank;
}

/* Returns the number of the key's record. */
FLOW_INLINE flow_u32 find_record(const FlowTable &table, const Key &key) {
  for (flow_u32 place = hash_key(key);;) {
    flow_u32 *entry = table.index + (place & table.index_mask);
    flow_u32 found = *static_cast<volatile flow_u32 *>(entry);
    if (found == 0 && (found = atomicCAS(entry, 0, BEING_MADE)) == 0) {
      const flow_u32 number = take_record_number(table, __activemask());
      flow_u64 *record = table.records + (flow_u64)number * FLOW_RECORD_WORDS;
#pragma unroll
      for (int word = 0; word < FLOW_RECORD_WORDS; word++)
        record[word] = word < FLOW_KEY_WORDS ? key.words[word % FLOW_KEY_WORDS] : 0;
      __threadfence();
      atomicExch(entry, number + 1);
      return number;
    }
    if (found == BEING_MADE)
      continue;
    const volatile flow_u64 *record = table.records + (flow_u64)(found - 1) * FLOW_RECORD_WORDS;
    if (key_equals(key, record))
      return found - 1;
    place++;
  }
}

/* Returns a number of records that the table has at least, counting any that this added. */
static __device__ __noinline__ flow_u32 merge_into_table(const FlowTable table, const Key key, const States states) {
  /* A function that is not inlined cannot see this for itself. */
  __builtin_assume(__isGlobal(table.count));
  __builtin_assume(__isGlobal(table.index));
  __builtin_assume(__isGlobal(table.records));
  const flow_u32 number = find_record(table, key);
  flow_u64 *record = table.records + (flow_u64)number * FLOW_RECORD_WORDS;
  flow_u32 *lock = reinterpret_cast<flow_u32 *>(record + FLOW_RECORD_WORDS - 1);
#define MERGE(fold, word, record_word, ...)                                                                            \
  merge_state<fold, GLOBAL, 1>(record + record_word, lock, states.words + word);
  FLOW_FOLDS(MERGE)
#undef MERGE
  return number + 1;
}
