/* Weighted sums over a sliding window: see common/batch/correlation.h, whose order of additions this follows.
 *
 * A thread takes a tile of FLOW_ITEMS results along the strands. Its registers hold twice as many values, so each step
 * loads FLOW_ITEMS values and as many weights for the square of that in products. The rest is left to the caches. */

constexpr int STEP = FLOW_ITEMS;
using Value = FLOW_VALUE;

FLOW_INLINE void load_together(Value *target, const Value *source) {
  uint4 words[STEP * sizeof(Value) / sizeof(uint4)];
#pragma unroll
  for (int word = 0; word < sizeof words / sizeof(uint4); word++)
    words[word] = __ldg(reinterpret_cast<const uint4 *>(source) + word);
  memcpy(target, words, sizeof words);
}

FLOW_INLINE void load_values(Value *target, const Value *source, flow_i64 along) {
  if constexpr (FLOW_IS_UPRIGHT) {
#pragma unroll
    for (int item = 0; item < STEP; item++)
      target[item] = __ldg(source + item * along);
  } else {
    load_together(target, source);
  }
}

FLOW_INLINE void add_products(Value *sums, const Value *weights, const Value *window) {
#pragma unroll
  for (int tap = 0; tap < STEP; tap++)
    if (weights[tap] != 0) {
#pragma unroll
      for (int item = 0; item < STEP; item++)
        sums[item] += weights[tap] * window[tap + item];
    }
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_correlate(const Slots, const FlowRows, const FlowCorrelateLaunch launch) {
  const flow_i64 thread = (flow_i64)blockIdx.x * FLOW_THREADS + threadIdx.x;
  if (thread >= launch.threads)
    return;
  const flow_i64 band = thread / launch.across;
  const flow_i64 frame = band / launch.down;
  const flow_i64 x = (thread - band * launch.across) * (FLOW_IS_UPRIGHT ? 1 : STEP);
  const flow_i64 y = (band - frame * launch.down) * (FLOW_IS_UPRIGHT ? STEP : 1);
  const flow_i64 along = FLOW_IS_UPRIGHT ? launch.pitch : 1;
  const Value *corner = static_cast<const Value *>(launch.values) + (frame * launch.lines + y) * launch.pitch + x;
  const Value *next_weights = static_cast<const Value *>(launch.weights);

  flow_f64 totals[STEP] = {};
  Value sums[STEP] = {};
  int steps = 0;
#pragma unroll 1
  for (int strand = 0; strand < launch.strands; strand++) {
    const Value *next = corner + strand * (FLOW_IS_UPRIGHT ? 1 : launch.pitch);
    Value window[2 * STEP];
    load_values(window + STEP, next, along);
#pragma unroll 2
    for (int tap = 0; tap < launch.strand_length; tap += STEP, next_weights += STEP) {
      Value weights[STEP];
      load_together(weights, next_weights);
      memcpy(window, window + STEP, sizeof weights);
      next += STEP * along;
      load_values(window + STEP, next, along);
      add_products(sums, weights, window);
      if (++steps % (FLOW_RUN / STEP) == 0) {
#pragma unroll
        for (int item = 0; item < STEP; item++) {
          totals[item] += sums[item];
          sums[item] = 0;
        }
      }
    }
  }

  Value *results = static_cast<Value *>(launch.results) + (frame * launch.height + y) * launch.width + x;
#pragma unroll
  for (int item = 0; item < STEP; item++)
    if (FLOW_IS_UPRIGHT ? y + item < launch.height : x + item < launch.width)
      results[item * (FLOW_IS_UPRIGHT ? launch.width : 1)] = (Value)(totals[item] + sums[item]);
}
