#include "kernels/cuda/sorting/radix-sort.h"

#include <cub/device/device_radix_sort.cuh>

namespace {

template <typename Key, typename Value, typename Count> cudaError_t sort_pairs(FlowRadixSort &sort) {
  return cub::DeviceRadixSort::SortPairs(sort.scratch, sort.scratch_bytes, static_cast<const Key *>(sort.keys),
                                         static_cast<Key *>(sort.sorted_keys), static_cast<const Value *>(sort.values),
                                         static_cast<Value *>(sort.sorted_values), static_cast<Count>(sort.rows), 0,
                                         sort.bits, static_cast<cudaStream_t>(sort.stream));
}

template <typename Key> cudaError_t sort_keys(FlowRadixSort &sort) {
  return cub::DeviceRadixSort::SortKeys(sort.scratch, sort.scratch_bytes, static_cast<const Key *>(sort.keys),
                                        static_cast<Key *>(sort.sorted_keys), static_cast<uint32_t>(sort.rows), 0,
                                        sort.bits, static_cast<cudaStream_t>(sort.stream));
}

cudaError_t run(FlowRadixSort &sort) {
  switch (sort.kind) {
  case FLOW_RADIX_U64_WITH_I64: return sort_pairs<uint64_t, int64_t, int64_t>(sort);
  case FLOW_RADIX_U64_WITH_U32: return sort_pairs<uint64_t, uint32_t, uint32_t>(sort);
  case FLOW_RADIX_U32_WITH_I64: return sort_pairs<uint32_t, int64_t, uint32_t>(sort);
  case FLOW_RADIX_U32_WITH_U32: return sort_pairs<uint32_t, uint32_t, uint32_t>(sort);
  case FLOW_RADIX_U32: return sort_keys<uint32_t>(sort);
  case FLOW_RADIX_I32: return sort_keys<int32_t>(sort);
  case FLOW_RADIX_F32: return sort_keys<float>(sort);
  case FLOW_RADIX_F64: return sort_keys<double>(sort);
  }
  return cudaErrorInvalidValue;
}

} // namespace

const char *flow_radix_sort(FlowRadixSort *sort) {
  const cudaError_t result = run(*sort);
  return result == cudaSuccess ? nullptr : cudaGetErrorString(result);
}
