#include "kernels/cuda/sorting/radix-sort.h"

#include <cub/device/device_radix_sort.cuh>

const char *flow_radix_sort(FlowRadixSort *sort) {
  const cudaError_t result = cub::DeviceRadixSort::SortPairs(
      sort->scratch, sort->scratch_bytes, sort->keys, sort->sorted_keys, sort->values, sort->sorted_values, sort->rows,
      0, sort->bits, static_cast<cudaStream_t>(sort->stream));
  return result == cudaSuccess ? nullptr : cudaGetErrorString(result);
}
