/* Adds a view to a reduction with keys. Floats are summed in no fixed order.
 *
 * Rows go into the block's table, or into the global table if the block's is full. At its end a block empties its table
 * into the global one. Where a warp's keys are scattered, it adds each row by itself. Elsewhere a thread first folds
 * rows in registers, for as long as the key stays the same.
 *
 * Keys that lie in a dense table go there rather than to the global one. With FLOW_DENSE_IN_BLOCK, a copy of it takes
 * the place of the block's table, and a warp stops if many of its keys lie outside. With FLOW_DENSE_BITS, such keys are
 * taken out first, and the rest go on as if there were no dense table.
 *
 * The number of keys is seldom known. A warp that sees the global table pass its limit stops after that tile, and the
 * host launches the kernel again with a larger table. So a launch adds at most TILE + FLOW_THREADS + FLOW_SHARED_KEYS
 * records for each block beyond the limit. */
#include "kernels/cuda/device/global-table.cuh"
#include "kernels/cuda/device/rows.cuh"
#if FLOW_DENSE
#include "kernels/cuda/device/dense-cells.cuh"
#elif FLOW_DENSE_BITS
#include "kernels/cuda/device/dense-bits.cuh"
#endif
#if FLOW_SHARED_KEYS > 0
#include "kernels/cuda/device/shared-table.cuh"
__shared__ SharedTable shared_table;
#endif

/* Each key outside a block's dense table adds STRAY_COST to its thread's debt, and each row pays off one. */
constexpr int STRAY_COST = 16;
constexpr int MOST_DEBT = 16 * STRAY_COST;

/* These return a number of records that the global table has at least. */
FLOW_INLINE flow_u32 merge_onward(const FlowKeyedLaunch &launch, const Key &key, const States &states) {
#if FLOW_DENSE
  if (const int cell = find_cell(launch.dense, key); cell >= 0) {
    if constexpr (FLOW_DENSE_IN_BLOCK)
      SharedCells::merge(launch.dense, cell, states);
    else
      merge_into_cell(launch.dense, cell, states);
    return 0;
  }
#endif
  return merge_into_table(launch.table, key, states);
}

FLOW_INLINE flow_u32 merge_run(const FlowKeyedLaunch &launch, const Key &key, const States &states) {
#if FLOW_SHARED_KEYS > 0
  flow_u32 entry[1];
  shared_table.glance({key}, entry);
  if (entry[0] || (entry[0] = shared_table.find(key))) {
    shared_table.merge(entry[0], states);
    return 0;
  }
#endif
  return merge_onward(launch, key, states);
}

/* A thread's rows of one tile. */
struct Items {
  Row rows[FLOW_ITEMS];
  Key keys[FLOW_ITEMS];
  flow_i64 ordinals[FLOW_ITEMS];
  bool are_kept[FLOW_ITEMS];

  __device__ __forceinline__ bool has_rows() const {
    bool has_any = false;
#pragma unroll
    for (int i = 0; i < FLOW_ITEMS; i++)
      has_any |= are_kept[i];
    return has_any;
  }
};

/* What tells a thread to stop. */
struct Gauge {
  flow_u32 records;
  int debt;

  __device__ __forceinline__ void note(flow_u32 known_records) {
    records = max(records, known_records);
    debt += FLOW_DENSE_IN_BLOCK && known_records ? STRAY_COST : 0;
  }
};

struct Run {
  Key key;
  States states;
  bool has_rows;
};

FLOW_INLINE void add_runs(const FlowKeyedLaunch &launch, const Items &items, Run &run, Gauge &gauge) {
#pragma unroll
  for (int i = 0; i < FLOW_ITEMS; i++) {
    if (items.are_kept[i]) {
      if (run.has_rows && !key_equals(items.keys[i], run.key.words)) {
        gauge.note(merge_run(launch, run.key, run.states));
        run.states = {};
      }
      run.key = items.keys[i];
      run.has_rows = true;
      fold_row(run.states, items.rows[i], items.ordinals[i]);
    }
    __syncwarp(); /* a merge may spin, and the lanes would then stay apart */
  }
}

FLOW_INLINE bool are_scattered(const Items &items) {
  const flow_u32 hash = quick_hash(items.keys[0]);
  return __popc(__ballot_sync(ALL_LANES, hash != __shfl_xor_sync(ALL_LANES, hash, 1))) >= WARP / 4;
}

FLOW_INLINE void add_singly(const FlowKeyedLaunch &launch, const Items &items, Gauge &gauge) {
#if FLOW_SHARED_KEYS > 0
  flow_u32 entries[FLOW_ITEMS];
  shared_table.glance(items.keys, entries);
  const bool searches = !FLOW_DENSE || !shared_table.is_full();
#endif
#pragma unroll
  for (int i = 0; i < FLOW_ITEMS; i++) {
    bool is_due = items.are_kept[i];
#if FLOW_SHARED_KEYS > 0
    if (is_due && !entries[i] && searches)
      entries[i] = shared_table.find(items.keys[i]);
    __syncwarp();
    if (is_due && entries[i])
      shared_table.add_row(entries[i], items.rows[i], items.ordinals[i]);
    is_due &= !entries[i];
#endif
#if FLOW_DENSE
    const int cell = is_due ? find_cell(launch.dense, items.keys[i]) : -1;
    if constexpr (!FLOW_DENSE_IN_BLOCK)
      add_row_to_cell(launch.dense, cell, items.rows[i]);
    else if (cell >= 0)
      SharedCells::add_row(launch.dense, cell, items.rows[i]);
    is_due &= cell < 0;
#endif
    if (is_due) {
      States states = {};
      fold_row(states, items.rows[i], items.ordinals[i]);
      gauge.note(merge_into_table(launch.table, items.keys[i], states));
    }
    __syncwarp();
  }
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_keyed_reduce(const Slots slots, const FlowRows rows, const FlowKeyedLaunch launch) {
#if FLOW_SHARED_KEYS > 0
  shared_table.clear();
  __syncthreads();
#elif FLOW_DENSE_IN_BLOCK
  SharedCells::clear(launch.dense);
  __syncthreads();
#endif
  const flow_u32 warp = (blockIdx.x * FLOW_THREADS + threadIdx.x) / WARP;
  const Hoisted hoisted = hoist(slots, 0);
  Gauge gauge = {launch.progress ? *static_cast<volatile flow_u32 *>(launch.table.count) : 0};
  Run run = {};
#if FLOW_DENSE_BITS
  flow_u32 marked = 0;
#endif

  /* A block's tiles follow each other, so it meets few keys if they come in some order. */
  const flow_i64 end = count_tiles(rows) * (blockIdx.x + 1) / gridDim.x;
  flow_i64 tile = launch.resumes ? launch.progress[warp] : count_tiles(rows) * blockIdx.x / gridDim.x;
#pragma unroll 1
  for (; tile < end; tile++) {
    if (__any_sync(ALL_LANES, gauge.records > launch.limit || (FLOW_DENSE_IN_BLOCK && gauge.debt > MOST_DEBT)))
      break;
    gauge.debt = max(gauge.debt - FLOW_ITEMS, 0);
    Items items;
    visit_items(slots, rows, hoisted, tile, [&](int i, const Row &row, flow_i64 position, bool is_kept) {
      items.rows[i] = row;
      items.keys[i] = key_of(row);
      items.ordinals[i] = launch.first_ordinal + position;
      items.are_kept[i] = is_kept;
    });
#if FLOW_DENSE_BITS
    marked += mark_keys(launch.dense, items.keys, items.are_kept);
    if (!__any_sync(ALL_LANES, items.has_rows()))
      continue;
#endif
    /* A kernel for brief or long rows is kept short. Rows that are added singly are counted in 32 bits. */
    if (FLOW_ITEMS > 1 && rows.count >> 32 == 0 && are_scattered(items))
      add_singly(launch, items, gauge);
    else
      add_runs(launch, items, run, gauge);
  }
#if FLOW_DENSE_BITS
  count_marks(launch.dense, marked);
#endif
  if (run.has_rows)
    merge_run(launch, run.key, run.states);
  if (launch.progress && threadIdx.x % WARP == 0) {
    launch.progress[warp] = tile;
    if (tile < end)
      *launch.stopped = 1;
  }

#if FLOW_SHARED_KEYS > 0
  __syncthreads();
  for (int number = threadIdx.x; number < min(shared_table.count, FLOW_SHARED_KEYS); number += FLOW_THREADS) {
    shared_table.read(number, run.key, run.states);
    merge_onward(launch, run.key, run.states);
  }
#elif FLOW_DENSE_IN_BLOCK
  __syncthreads();
  SharedCells::empty(launch.dense);
#endif
}
