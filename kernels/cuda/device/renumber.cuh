/* Replaces one word of every record by its entry in a table. */

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_renumber(const Slots, const FlowRows, const FlowRenumberLaunch launch) {
  const flow_i64 count = launch.count ? *launch.count : launch.known_count;
  for (flow_i64 number = blockIdx.x * FLOW_THREADS + threadIdx.x; number < count; number += gridDim.x * FLOW_THREADS) {
    flow_u64 &word = launch.words[number * FLOW_RECORD_WORDS];
    word = launch.table[word];
  }
}
