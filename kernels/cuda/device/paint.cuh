/* Stores the roots of one frame's rows as its pixels: see canvas.h, whose strokes FLOW_STROKES lists.
 *
 * A thread takes a stack of rows, and a warp 32 stacks side by side. So the rows that share a chroma sample lie in one
 * thread and the next, and are added by a shuffle. Beyond an edge a thread takes the last row again, which leaves a
 * mean as it is. */
#include "kernels/cuda/device/paint-launch.h"
#include "kernels/cuda/device/stacks.cuh"

constexpr flow_u32 WARPS_ACROSS = (FLOW_WIDTH - 1) / WARP + 1;

/* Lines that may share chroma are a pair, and lie FLOW_LINE_GAP apart. */
FLOW_INLINE constexpr int upper_line_of(int pair) {
  return 2 * pair - pair % FLOW_LINE_GAP;
}

/* The rows at x of the pair whose upper line is y. The whole warp takes part. */
template <typename T, int halves_across, int halves_down, int shift>
FLOW_INLINE void paint_pair(char *first, flow_i64 stride, flow_i64 pitch, int x, int y, T upper, T lower,
                            bool is_inner) {
  if constexpr (halves_across) {
    flow_u32 sums[] = {upper, lower};
    if constexpr (halves_down)
      sums[0] += sums[1];
#pragma unroll
    for (int line = 0; line < 2 - halves_down; line++)
      sums[line] += __shfl_xor_sync(ALL_LANES, sums[line], 1);
    upper = (T)((sums[0] + 1 + halves_down) >> (1 + halves_down) << shift);
    lower = (T)((sums[1] + 1) >> 1 << shift);
  }
  if ((x & halves_across) || !(is_inner || x < FLOW_WIDTH))
    return;
  char *place = first + (halves_down ? (y + FLOW_LINE_GAP - 1) / 2 : y) * pitch + (x >> halves_across) * stride;
  *reinterpret_cast<T *>(place) = upper;
  if (!halves_down && (is_inner || y + FLOW_LINE_GAP < FLOW_HEIGHT))
    *reinterpret_cast<T *>(place + FLOW_LINE_GAP * pitch) = lower;
}

FLOW_INLINE void paint_rows(char *memory, int x, int y, const Row &upper, const Row &lower, bool is_inner) {
#define PAINT(root, T, offset, stride, pitch, halves_across, halves_down, shift)                                       \
  paint_pair<T, halves_across, halves_down, shift>(memory + offset, stride, pitch, x, y, upper.root, lower.root,       \
                                                   is_inner);
  FLOW_STROKES(PAINT)
#undef PAINT
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_paint(const Slots slots, const FlowRows rows, const FlowPaintLaunch launch) {
  const flow_u32 warp = blockIdx.x * (FLOW_THREADS / WARP) + threadIdx.x / WARP;
  const int left = warp % WARPS_ACROSS * WARP;
  const int x = left + threadIdx.x % WARP;
  const int top = warp / WARPS_ACROSS * FLOW_ITEMS;
  const Hoisted hoisted = hoist(slots, 0);
  if (are_inner_stacks(left, top)) {
    Row results[FLOW_ITEMS];
    compute_inner_stack(slots, hoisted, rows.start, x, top, results);
#pragma unroll
    for (int pair = 0; pair < FLOW_ITEMS / 2; pair++) {
      const int item = upper_line_of(pair);
      paint_rows(launch.memory, x, top + item, results[item], results[item + FLOW_LINE_GAP], true);
    }
    return;
  }
  Row upper = {};
#pragma unroll 1
  for (int turn = top; turn < min(top + FLOW_ITEMS, FLOW_HEIGHT + FLOW_HEIGHT % 2); turn++) {
    const int y = upper_line_of(turn / 2) + turn % 2 * FLOW_LINE_GAP;
    const Row row = compute_outer_row(slots, hoisted, rows.start, min(x, FLOW_WIDTH - 1), min(y, FLOW_HEIGHT - 1));
    if (turn % 2)
      paint_rows(launch.memory, x, y - FLOW_LINE_GAP, upper, row, false);
    upper = row;
  }
}
