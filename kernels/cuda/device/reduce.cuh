/* Adds a view to a reduction with no keys.
 *
 * Each block folds a fixed share of the rows into a partial record of its own, which lasts from launch to launch, so a
 * buffer costs one launch and no atomics. A last launch, of one block, combines the partial records. The same buffers
 * give the same bits.
 *
 * A launch needs the one before it only at its very end, so from Hopper on it may start early and hide the gap. */
#include "kernels/cuda/device/block-combine.cuh"
#include "kernels/cuda/device/rows.cuh"
#ifdef FLOW_AXIS_SIZE
#include "kernels/cuda/device/walk.cuh"
#endif

FLOW_INLINE void let_next_launch_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FLOW_INLINE void wait_for_last_launch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

FLOW_INLINE void fold_rows(States &states, const Slots &slots, FlowRows rows, flow_i64 first_ordinal) {
  const auto visit = [&](const Row &row, flow_i64 position) { fold_row(states, row, first_ordinal + position); };
#ifdef FLOW_AXIS_SIZE
  visit_walks(slots, rows, visit);
#else
  const Hoisted hoisted = hoist(slots, 0);
#pragma unroll 1
  for (flow_i64 tile = blockIdx.x; tile < count_tiles(rows); tile += gridDim.x)
    visit_tile(slots, rows, hoisted, tile, visit);
#endif
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_reduce(const Slots slots, const FlowRows rows, const FlowReduceLaunch launch) {
  let_next_launch_start();
  States states = {};
  if (!launch.total)
    fold_rows(states, slots, rows, launch.first_ordinal);

  wait_for_last_launch();
  const flow_i64 end = launch.total ? launch.started : min(launch.started, (flow_i64)blockIdx.x + 1);
#pragma unroll 1
  for (flow_i64 block = blockIdx.x + threadIdx.x; block < end; block += FLOW_THREADS)
    combine_states(states, load_states(launch.partials + block * FLOW_RECORD_WORDS));
  combine_block(states);
  if (threadIdx.x == 0)
    store_states(launch.total ? launch.total : launch.partials + (flow_i64)blockIdx.x * FLOW_RECORD_WORDS, states);
}
