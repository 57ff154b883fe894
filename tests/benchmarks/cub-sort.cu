/* The peer `cub`: DeviceRadixSort::SortKeys alone, with its output and scratch allocated beforehand. peers.py builds
 * this as a library. */
#include <cub/device/device_radix_sort.cuh>

namespace {

struct Column {
  char kind; /* as NumPy's: i, u or f, of 32 bits */
  int rows;
  void *keys, *sorted, *scratch;
  size_t scratch_bytes;

  template <typename Key> cudaError_t sort_as() {
    return cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, static_cast<const Key *>(keys),
                                          static_cast<Key *>(sorted), rows);
  }

  cudaError_t sort() { return kind == 'f' ? sort_as<float>() : kind == 'i' ? sort_as<int>() : sort_as<unsigned>(); }
  size_t bytes() const { return static_cast<size_t>(rows) * 4; }
} column;

} // namespace

/* Each of these returns whether it failed. */
extern "C" int release() {
  const bool failed = cudaFree(column.keys) || cudaFree(column.sorted) || cudaFree(column.scratch);
  column = {};
  return failed;
}

extern "C" int load(const void *keys, int rows, int kind) {
  column = {static_cast<char>(kind), rows};
  return cudaMalloc(&column.keys, column.bytes()) || cudaMalloc(&column.sorted, column.bytes()) ||
         cudaMemcpy(column.keys, keys, column.bytes(), cudaMemcpyHostToDevice) || column.sort() ||
         cudaMalloc(&column.scratch, column.scratch_bytes);
}

extern "C" int sort() {
  return column.sort() || cudaDeviceSynchronize();
}

extern "C" int fetch(void *sorted) {
  return cudaMemcpy(sorted, column.sorted, column.bytes(), cudaMemcpyDeviceToHost) != cudaSuccess;
}
