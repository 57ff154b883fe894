/* Copies a keyed reduction's records into a larger table, whose index is all zero. They keep their numbers. */
#include "kernels/cuda/device/key.cuh"

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_rehash(const Slots, const FlowRows, const FlowRehashLaunch launch) {
  const FlowTable &table = launch.table;
  const flow_u64 first = blockIdx.x * FLOW_THREADS + threadIdx.x;
  const flow_u64 threads = gridDim.x * FLOW_THREADS;
  const flow_u64 count = *table.count;
  for (flow_u64 word = first; word < count * FLOW_RECORD_WORDS; word += threads)
    table.records[word] = launch.old_records[word];
  for (flow_u64 number = first; number < count; number += threads) {
    flow_u32 place = hash_key(*reinterpret_cast<const Key *>(launch.old_records + number * FLOW_RECORD_WORDS));
    while (atomicCAS(table.index + (place & table.index_mask), 0, (flow_u32)number + 1) != 0)
      place++;
  }
}
