/* A keyed reduction's table in device memory. The host sees to it that there is always room for a new record.
 * If any fold needs a lock, it is the last word of the record. */
#pragma once

#include "kernels/cuda/device/key.cuh"
#include "kernels/cuda/device/merge.cuh"

/* Returns the number of the key's record. `is_new` is set if this thread made it. */
FLOW_INLINE flow_u32 find_record(const FlowTable &table, const Key &key, bool &is_new) {
  for (flow_u32 place = hash_key(key);;) {
    flow_u32 *entry = table.index + (place & table.index_mask);
    flow_u32 found = *static_cast<volatile flow_u32 *>(entry);
    if (found == 0 && (found = atomicCAS(entry, 0, BEING_MADE)) == 0) {
      const flow_u32 number = atomicAdd(table.count, 1);
      flow_u64 *record = table.records + (flow_u64)number * FLOW_RECORD_WORDS;
#pragma unroll
      for (int word = 0; word < FLOW_RECORD_WORDS; word++)
        record[word] = word < FLOW_KEY_WORDS ? key.words[word % FLOW_KEY_WORDS] : 0;
      __threadfence();
      atomicExch(entry, number + 1);
      is_new = true;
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

/* Returns the number of records if it added one, else 0. */
static __device__ __noinline__ flow_u32 merge_into_table(const FlowTable table, const Key key, const States states) {
  /* A function that is not inlined cannot see this for itself. */
  __builtin_assume(__isGlobal(table.count));
  __builtin_assume(__isGlobal(table.index));
  __builtin_assume(__isGlobal(table.records));
  bool is_new = false;
  const flow_u32 number = find_record(table, key, is_new);
  flow_u64 *record = table.records + (flow_u64)number * FLOW_RECORD_WORDS;
  flow_u32 *lock = reinterpret_cast<flow_u32 *>(record + FLOW_RECORD_WORDS - 1);
#define MERGE(fold, word, record_word, ...)                                                                            \
  merge_state<fold, GLOBAL, 1>(record + record_word, lock, states.words + word);
  FLOW_FOLDS(MERGE)
#undef MERGE
  return is_new ? number + 1 : 0;
}
