/* Adds a view's rows to the totals of their cells. Counts are integers, so the order of the additions leaves no trace.
 *
 * With FLOW_COUNTS_IN_BLOCK, a block counts in shared memory and adds to the totals at its end. Where there is room,
 * each lane has a copy of every cell in a bank of its own, so a warp's additions never conflict, however the rows fall.
 * Such a launch needs the one before it only at its end, so it may start early, as in reduce.cuh.
 *
 * Otherwise threads add straight to the totals, once for each run of their rows that lie in one cell. */
#include "kernels/cuda/device/count-launch.h"
#include "kernels/cuda/device/rows.cuh"

/* Rows that do not pass have the cell after the last, since a branch around each addition would cost more. */
template <typename Visit> FLOW_INLINE void visit_cells(const Slots &slots, FlowRows rows, flow_u32 cells, Visit visit) {
  const Hoisted hoisted = hoist(slots, 0);
#pragma unroll 1
  for (flow_i64 tile = blockIdx.x; tile < count_tiles(rows); tile += gridDim.x)
    visit_items(slots, rows, hoisted, tile,
                [&](int, const Row &row, flow_i64, bool is_kept) { visit(is_kept ? row.root1 : cells); });
}

#if FLOW_COUNTS_IN_BLOCK

extern __shared__ flow_u64 shared_words[];

FLOW_INLINE void count_rows(const Slots &slots, FlowRows rows, const FlowCountLaunch &launch) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  flow_u32 *const table = reinterpret_cast<flow_u32 *>(shared_words);
  for (flow_u32 word = threadIdx.x; word < (launch.cells + 1) * launch.copies; word += FLOW_THREADS)
    table[word] = 0;
  __syncthreads();
  flow_u32 *const own = table + (threadIdx.x & (launch.copies - 1));
  visit_cells(slots, rows, launch.cells, [&](flow_u32 cell) { atomicAdd(own + cell * launch.copies, 1U); });
  __syncthreads();

#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  for (flow_u32 cell = threadIdx.x; cell < launch.cells; cell += FLOW_THREADS) {
    flow_u32 count = 0;
    /* Each thread starts at another copy, and so in another bank. */
    for (flow_u32 copy = 0; copy < launch.copies; copy++)
      count += table[cell * launch.copies + ((cell + copy) & (launch.copies - 1))];
    if (count > 0)
      atomicAdd(launch.totals + cell, (flow_u64)count);
  }
}

#else

FLOW_INLINE void count_rows(const Slots &slots, FlowRows rows, const FlowCountLaunch &launch) {
  flow_u32 last = 0;
  flow_u32 count = 0;
  visit_cells(slots, rows, launch.cells, [&](flow_u32 cell) {
    if (cell == launch.cells)
      return;
    if (cell != last && count > 0)
      atomicAdd(launch.totals + last, (flow_u64)count);
    count = cell == last ? count + 1 : 1;
    last = cell;
  });
  if (count > 0)
    atomicAdd(launch.totals + last, (flow_u64)count);
}

#endif

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_count(const Slots slots, const FlowRows rows, const FlowCountLaunch launch) {
  count_rows(slots, rows, launch);
}
