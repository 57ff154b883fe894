/* A scan in order. A thread takes one walk, a row at a time, and loads several ahead. */
#include "kernels/cuda/device/stretch.cuh"

#include "kernels/cuda/device/carried.cuh"

/* A lone walk has nothing else to hide the latency of memory behind. */
FLOW_INLINE void prefetch_rows(const Slots &slots, FlowRows rows, flow_i64 position) {
  constexpr int AHEAD = 8 * FLOW_ITEMS;
#define PREFETCH(name, T, slot, layout)                                                                                \
  if (layout == PACKED && position + AHEAD + FLOW_ITEMS <= rows.count)                                                 \
    for (int byte = 0; byte < FLOW_ITEMS * sizeof(T); byte += 32)                                                      \
      asm volatile("prefetch.global.L1 [%0];" ::"l"(slots.at[slot].address + slots.at[slot].offset +                   \
                                                    (rows.start + position + AHEAD) * sizeof(T) + byte));
  FLOW_COLUMNS(PREFETCH)
#undef PREFETCH
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_recur(const Slots slots, const FlowRows rows, const FlowScanLaunch launch) {
  const flow_i64 walk = (flow_i64)blockIdx.x * FLOW_THREADS + threadIdx.x;
  if (walk >= launch.walks)
    return;
  const Hoisted hoisted = hoist(slots, 0);
  flow_i64 position = FLOW_HAS_LANES ? launch.starts[walk] : 0;
  const flow_i64 end = FLOW_HAS_LANES && walk + 1 < launch.walks ? launch.starts[walk + 1] : rows.count;
  const auto row_at = [&](flow_i64 at) {
    return compute(slots, hoisted, load_row(slots, rows.start + at), rows.start + at, 0);
  };
  Span span = load_lane(launch, FLOW_HAS_LANES ? row_at(position).root3 : 0);
  const auto take = [&](const Inputs &inputs) {
    const Row row = compute(slots, hoisted, with_states(inputs, span, span), rows.start + position++, 0);
#define TAKE(word, root) span.words[word] = row.root1 ? row.root : span.words[word];
    FLOW_WORD_ROOTS(TAKE)
#undef TAKE
    store_at_place(slots, row);
  };

#pragma unroll 1
  while (FLOW_ITEMS > 1 && position + FLOW_ITEMS <= end) {
    Inputs inputs[FLOW_ITEMS];
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++)
      inputs[item] = load_row(slots, rows.start + position + item);
    prefetch_rows(slots, rows, position);
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++)
      take(inputs[item]);
  }
#pragma unroll 1
  while (position < end)
    take(load_row(slots, rows.start + position));
  save_lane(launch, FLOW_HAS_LANES ? row_at(end - 1).root4 : 0, span);
}
