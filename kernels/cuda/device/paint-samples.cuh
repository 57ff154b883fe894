/* Stores the roots of every row as samples: see canvas.h, whose strokes FLOW_STROKES lists. A thread takes a row.
 *
 * Planes move with the number of samples, so a stroke's offset is given as `rows.count * plane + offset`. */
#include "kernels/cuda/device/paint-launch.h"
#include "kernels/cuda/device/rows.cuh"

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_paint_samples(const Slots slots, const FlowRows rows, const FlowPaintLaunch launch) {
  const flow_i64 position = (flow_i64)blockIdx.x * FLOW_THREADS + threadIdx.x;
  if (position >= rows.count)
    return;
  const flow_i64 index = rows.start + position;
  const Row row = compute(slots, hoist(slots, 0), load_row(slots, index), index, 0);
#define PAINT(root, T, plane, offset, stride)                                                                          \
  *reinterpret_cast<T *>(launch.memory + rows.count * plane + offset + position * stride) = row.root;
  FLOW_STROKES(PAINT)
#undef PAINT
}
