/* Gives each row that passes the number of its key's record, plus one. Threads race to make records, so the word after
 * a record's key notes how early it came, from which the host can have an order that is the same every time. */
#include "kernels/cuda/device/global-table.cuh"
#include "kernels/cuda/device/rows.cuh"

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_number(const Slots slots, const FlowRows rows, const FlowNumberLaunch launch) {
  visit_tile<true>(slots, rows, hoist(slots, 0), blockIdx.x, [&](const Row &row, flow_i64 position) {
    const flow_u32 number = find_record(launch.table, key_of(row));
    launch.numbers[position] = number + 1;
    flow_u64 *earliness = launch.table.records + (flow_u64)number * FLOW_RECORD_WORDS + FLOW_KEY_WORDS;
    const flow_u64 own = ~(flow_u64)position;
    if (number >= launch.old_count && own > *static_cast<volatile flow_u64 *>(earliness))
      atomicMax(earliness, own);
  });
}
