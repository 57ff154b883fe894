/* Adds a view to a reduction with keys. Floats are summed in no fixed order.
 *
 * A thread folds rows in registers for as long as the key stays the same, then merges into its block's table, or into
 * the global table if the block's is full. At its end a block empties its table into the global one.
 *
 * Keys that lie in a dense table go there rather than to the global one. With FLOW_DENSE_IN_BLOCK, a copy of it takes
 * the place of the block's table, and a warp stops if many of its keys lie outside.
 *
 * The number of keys is seldom known. A warp that sees the global table pass its limit stops after that tile, and the
 * host launches the kernel again with a larger table. So a launch adds at most TILE + FLOW_THREADS + FLOW_SHARED_KEYS
 * records for each block beyond the limit. */
#include "kernels/cuda/device/global-table.cuh"
#include "kernels/cuda/device/rows.cuh"
#if FLOW_DENSE
#include "kernels/cuda/device/dense-table.cuh"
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

/* `entry` is the key's in the block's table, or 0 if that is not known. */
FLOW_INLINE flow_u32 merge_run(const FlowKeyedLaunch &launch, const Key &key, flow_u32 entry, const States &states) {
#if FLOW_SHARED_KEYS > 0
  if (entry || (entry = shared_table.find(key))) {
    shared_table.merge(entry, states);
    return 0;
  }
#endif
  return merge_onward(launch, key, states);
}

struct Item {
  Row row;
  flow_i64 position;
  bool is_kept;
  flow_u32 entry;
};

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
  flow_u32 records = launch.progress ? *static_cast<volatile flow_u32 *>(launch.table.count) : 0;
  Key key = {};
  States states = {};
  flow_u32 entry = 0;
  bool in_run = false;
  [[maybe_unused]] bool has_merged = false; /* in the last tile */
  int debt = 0;

  /* A block's tiles follow each other, so it meets few keys if they come in some order. */
  const flow_i64 end = count_tiles(rows) * (blockIdx.x + 1) / gridDim.x;
  flow_i64 tile = launch.resumes ? launch.progress[warp] : count_tiles(rows) * blockIdx.x / gridDim.x;
#pragma unroll 1
  for (; tile < end; tile++) {
    if (__any_sync(ALL_LANES, records > launch.limit || (FLOW_DENSE_IN_BLOCK && debt > MOST_DEBT)))
      break;
    debt = max(debt - FLOW_ITEMS, 0);
    Item items[FLOW_ITEMS];
    visit_items(slots, rows, hoisted, tile, [&](int item, const Row &row, flow_i64 position, bool is_kept) {
      items[item] = {row, position, is_kept};
    });
    /* Beside a dense table few keys are in the block's, and the kernel would need more registers than its grid allows.
     */
#if FLOW_SHARED_KEYS > 0 && !FLOW_DENSE
    if (__any_sync(ALL_LANES, has_merged))
#pragma unroll
      for (Item &item : items)
        item.entry = shared_table.glance(key_of(item.row));
#endif
    has_merged = false;
#pragma unroll
    for (const Item &item : items) {
      if (item.is_kept) {
        const Key next = key_of(item.row);
        if (in_run && !key_equals(next, key.words)) {
          const flow_u32 known = merge_run(launch, key, entry, states);
          records = max(records, known);
          debt += FLOW_DENSE_IN_BLOCK && known ? STRAY_COST : 0;
          has_merged = true;
          states = {};
        }
        key = next;
        entry = item.entry;
        in_run = true;
        fold_row(states, item.row, launch.first_ordinal + item.position);
      }
      __syncwarp(); /* a merge may spin, and the lanes would then stay apart */
    }
  }
  if (in_run)
    merge_run(launch, key, entry, states);
  if (launch.progress && threadIdx.x % WARP == 0) {
    launch.progress[warp] = tile;
    if (tile < end)
      *launch.stopped = 1;
  }

#if FLOW_SHARED_KEYS > 0
  __syncthreads();
  for (int number = threadIdx.x; number < min(shared_table.count, FLOW_SHARED_KEYS); number += FLOW_THREADS) {
    shared_table.read(number, key, states);
    merge_onward(launch, key, states);
  }
#elif FLOW_DENSE_IN_BLOCK
  __syncthreads();
  SharedCells::empty(launch.dense);
#endif
}
