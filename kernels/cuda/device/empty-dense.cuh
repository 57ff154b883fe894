/* Merges each cell of a dense table that has rows into its key's record. No two threads have the same key, so none
 * needs to look at a record that another is making, or to wait for it. */
#include "kernels/cuda/device/dense-table.cuh"
#include "kernels/cuda/device/global-table.cuh"

/* The key's record among those from before the launch; else null, with `place` at a free entry of the index. */
FLOW_INLINE flow_u64 *find_old_record(const FlowEmptyDenseLaunch &launch, const Key &key, flow_u32 &place) {
  const FlowTable &table = launch.table;
  for (place = hash_key(key); const flow_u32 found = __ldcg(table.index + (place & table.index_mask)); place++) {
    flow_u64 *record = table.records + (flow_u64)(found - 1) * FLOW_RECORD_WORDS;
    if (found <= launch.old_count && key_equals(key, record))
      return record;
  }
  return nullptr;
}

FLOW_INLINE States load_cell(const FlowDense &dense, const flow_u64 *cell) {
  States states = {};
#pragma unroll
  for (int word = 0, place = 0; word < FLOW_STATE_WORDS; word++) {
    if (!(dense.held_words >> word & 1))
      continue;
    const bool is_f64_count = dense.counts_in_f64 && place == dense.count_word;
    states.words[word] = is_f64_count ? (flow_u64)flow_f64_from_bits(cell[place]) : cell[place];
    place++;
  }
  return states;
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_empty_dense(const Slots, const FlowRows, const FlowEmptyDenseLaunch launch) {
  const FlowDense &dense = launch.dense;
  const FlowTable &table = launch.table;
  for (flow_u32 first = blockIdx.x * FLOW_THREADS; first < dense.cells; first += gridDim.x * FLOW_THREADS) {
    const flow_u32 number = first + threadIdx.x;
    const flow_u64 *cell = dense.states + (flow_u64)number * __popc(dense.held_words);
    const bool has_rows = number < dense.cells && cell[dense.count_word];
    const Key key = key_of_cell(dense, number);
    flow_u32 place = 0;
    flow_u64 *record = has_rows ? find_old_record(launch, key, place) : nullptr;
    const flow_u32 new_lanes = __ballot_sync(ALL_LANES, has_rows && !record);
    if (!has_rows)
      continue;
    States states = load_cell(dense, cell);
    if (record) {
      combine_states(states, load_states(record));
    } else {
      const flow_u32 taken = take_record_number(table, new_lanes);
      while (atomicCAS(table.index + (place & table.index_mask), 0, taken + 1) != 0)
        place++;
      record = table.records + (flow_u64)taken * FLOW_RECORD_WORDS;
      *reinterpret_cast<Key *>(record) = key;
    }
    store_states(record, states);
  }
}
