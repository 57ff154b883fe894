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

/* The whole warp calls this. */
FLOW_INLINE void enter_cell(const FlowEmptyDenseLaunch &launch, flow_u32 number, bool has_rows, States states) {
  const FlowTable &table = launch.table;
  const Key key = key_of_cell(launch.dense, number);
  flow_u32 place = 0;
  flow_u64 *record = has_rows ? find_old_record(launch, key, place) : nullptr;
  const flow_u32 new_lanes = __ballot_sync(ALL_LANES, has_rows && !record);
  if (!has_rows)
    return;
  if (record) {
    combine_states(states, load_states(record));
  } else {
    const flow_u32 taken = take_record_number(table, new_lanes);
    while (!launch.is_last && atomicCAS(table.index + (place & table.index_mask), 0, taken + 1) != 0)
      place++;
    record = table.records + (flow_u64)taken * FLOW_RECORD_WORDS;
    *reinterpret_cast<Key *>(record) = key;
  }
  store_states(record, states);
}

#if FLOW_RECORD_WORDS == FLOW_KEY_WORDS

constexpr flow_u32 CELLS_OF_A_THREAD = 32;

FLOW_INLINE void enter_cells(const FlowEmptyDenseLaunch &launch, flow_u32 first) {
  flow_u32 bits = first < launch.dense.cells ? bits_of(launch.dense)[first / 32] : 0;
  for (; __any_sync(ALL_LANES, bits != 0); bits &= bits - 1)
    enter_cell(launch, first + __ffs(bits) - 1, bits != 0, {});
}

#else

constexpr flow_u32 CELLS_OF_A_THREAD = 1;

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

FLOW_INLINE void enter_cells(const FlowEmptyDenseLaunch &launch, flow_u32 number) {
  const FlowDense &dense = launch.dense;
  const flow_u64 *cell = dense.states + (flow_u64)number * __popc(dense.held_words);
  const bool has_rows = number < dense.cells && cell[dense.count_word];
  enter_cell(launch, number, has_rows, has_rows ? load_cell(dense, cell) : States{});
}

#endif

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_empty_dense(const Slots, const FlowRows, const FlowEmptyDenseLaunch launch) {
  constexpr flow_u32 STEP = FLOW_THREADS * CELLS_OF_A_THREAD;
  for (flow_u32 first = blockIdx.x * STEP; first < launch.dense.cells; first += gridDim.x * STEP)
    enter_cells(launch, first + threadIdx.x * CELLS_OF_A_THREAD);
}
