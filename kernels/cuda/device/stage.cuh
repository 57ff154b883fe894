/* Where a thread keeps FLOW_ROUNDS stretches that follow each other, while its block waits for others.
 *
 * Several lie in shared memory, which holds more rows than the registers can, and lets a warp load and store whole
 * lines. Each stretch there takes FLOW_STAGE_VECTORS of 16 bytes: its columns, and later its outputs. */
#pragma once

#include "common/batch/affine.h"
#include "kernels/cuda/device/stretch.cuh"

#if FLOW_ROUNDS == 1

struct Stage {
  flow_i64 first;
  Stretch stretch;
  Results results;

  __device__ __forceinline__ void fill(const Slots &slots, FlowRows rows) {
    stretch = load_stretch(slots, rows, first);
  }
  __device__ __forceinline__ Stretch get(int) const { return stretch; }
  __device__ __forceinline__ void put(int, const Results &given) { results = given; }
  __device__ __forceinline__ void empty(const Slots &slots, FlowRows rows) const {
    results.store(slots, first, count_rows(rows, first));
  }
};

#else

/* A gap after every eight keeps the lanes in different banks, whether they are one stretch apart or FLOW_ROUNDS. */
__shared__ uint4 staged[FLOW_STAGE_VECTORS][FLOW_THREADS * FLOW_ROUNDS * 9 / 8];

struct Stage {
  flow_i64 first;

  struct Packed {
    flow_u32 words[4 * FLOW_STAGE_VECTORS];
  };

  /* Of a stretch in the block: the thread's own, or the one that it moves to or from device memory. */
  FLOW_INLINE int own(int round) { return threadIdx.x * FLOW_ROUNDS + round; }
  FLOW_INLINE int moved(int round) { return (threadIdx.x / WARP * FLOW_ROUNDS + round) * WARP + threadIdx.x % WARP; }

  __device__ __forceinline__ flow_i64 position(int number) const { return first + (number - own(0)) * FLOW_ITEMS; }

  FLOW_INLINE void write(flow_u32 number, const Packed &packed, int bytes) {
#pragma unroll
    for (int vector = 0; 16 * vector < bytes; vector++) {
      uint4 value;
      memcpy(&value, packed.words + 4 * vector, sizeof value);
      staged[vector][number + number / 8] = value;
    }
  }

  FLOW_INLINE Packed read(flow_u32 number) {
    Packed packed;
#pragma unroll
    for (int vector = 0; vector < FLOW_STAGE_VECTORS; vector++) {
      const uint4 value = staged[vector][number + number / 8];
      memcpy(packed.words + 4 * vector, &value, sizeof value);
    }
    return packed;
  }

  FLOW_INLINE void write_columns(int number, const Stretch &stretch) {
    Packed packed = {};
    int bytes = 0;
#define PACK(name, T, slot, layout)                                                                                    \
  {                                                                                                                    \
    const T values[] = {stretch.at[0].name, stretch.at[1].name, stretch.at[2].name, stretch.at[3].name};               \
    memcpy(packed.words + bytes / 4, values, sizeof values);                                                           \
    bytes += sizeof values;                                                                                            \
  }
    static_assert(FLOW_ITEMS == 4);
    FLOW_COLUMNS(PACK)
#undef PACK
    write(number, packed, bytes);
  }

  __device__ __forceinline__ void fill(const Slots &slots, FlowRows rows) const {
    if (position(FLOW_THREADS * FLOW_ROUNDS) <= rows.count) {
      Stretch stretches[FLOW_ROUNDS];
#pragma unroll
      for (int round = 0; round < FLOW_ROUNDS; round++)
        stretches[round] = load_whole_stretch(slots, rows.start + position(moved(round)));
#pragma unroll
      for (int round = 0; round < FLOW_ROUNDS; round++)
        write_columns(moved(round), stretches[round]);
    } else {
#pragma unroll 1
      for (int round = 0; round < FLOW_ROUNDS; round++)
        write_columns(moved(round), load_stretch(slots, rows, position(moved(round))));
    }
    __syncwarp();
  }

  __device__ __forceinline__ Stretch get(int round) const {
    const Packed packed = read(own(round));
    Stretch stretch = {};
    int bytes = 0;
#define UNPACK(name, T, slot, layout)                                                                                  \
  {                                                                                                                    \
    T values[FLOW_ITEMS];                                                                                              \
    memcpy(values, packed.words + bytes / 4, sizeof values);                                                           \
    bytes += sizeof values;                                                                                            \
    FLOW_UNROLLED                                                                                                      \
    for (int item = 0; item < FLOW_ITEMS; item++)                                                                      \
      stretch.at[item].name = values[item];                                                                            \
  }
    FLOW_COLUMNS(UNPACK)
#undef UNPACK
    return stretch;
  }

  __device__ __forceinline__ void put(int round, const Results &results) const {
    Packed packed = {};
    int bytes = 0;
#define PACK(root, T, slot)                                                                                            \
  memcpy(packed.words + bytes / 4, results.root, sizeof results.root);                                                 \
  bytes += sizeof results.root;
    FLOW_VALUE_OUTPUTS(PACK)
#undef PACK
    write(own(round), packed, bytes);
  }

  __device__ __forceinline__ void empty(const Slots &slots, FlowRows rows) const {
    const auto store = [&](int round, int count) {
      const Packed packed = read(moved(round));
      Results results;
      int bytes = 0;
#define UNPACK(root, T, slot)                                                                                          \
  memcpy(results.root, packed.words + bytes / 4, sizeof results.root);                                                 \
  bytes += sizeof results.root;
      FLOW_VALUE_OUTPUTS(UNPACK)
#undef UNPACK
      results.store(slots, position(moved(round)), count);
    };
    __syncwarp();
    if (position(FLOW_THREADS * FLOW_ROUNDS) <= rows.count) {
#pragma unroll
      for (int round = 0; round < FLOW_ROUNDS; round++)
        store(round, FLOW_ITEMS);
    } else {
#pragma unroll 1
      for (int round = 0; round < FLOW_ROUNDS; round++)
        store(round, count_rows(rows, position(moved(round))));
    }
  }
};

#endif
