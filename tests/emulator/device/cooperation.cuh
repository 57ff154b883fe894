/* CUDA's barriers, votes, shuffles, atomics and special loads. */
#pragma once

#define __syncthreads emulator_sync_block
#define __ballot_sync emulator_ballot
#define __activemask emulator_active_mask
#define __threadfence emulator_fence
#define __threadfence_block emulator_fence
#define __isGlobal emulator_is_global

namespace emulator {

template <typename T> struct Same { using Type = T; };

inline unsigned lane() {
  return threadIdx.x % 32;
}

template <typename T, typename Change> EMULATOR_UNCHECKED T update(T *address, Change change) {
  emulator_begin_atomic(address, sizeof(T));
  const T old = *address;
  *address = change(old);
  emulator_registers.has_written |= *address != old;
  return old;
}

} // namespace emulator

inline void __syncwarp(unsigned mask = ~0U) {
  emulator_sync_warp(mask);
}

inline int __any_sync(unsigned mask, int predicate) {
  return emulator_ballot(mask, predicate) != 0;
}

template <typename T> T __shfl_sync(unsigned mask, T value, int source) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = emulator_shuffle(mask, bits, source & 31);
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, emulator::lane() ^ bits);
}

template <typename T> T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, emulator::lane() + (emulator::lane() + distance < 32 ? distance : 0));
}

template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, emulator::lane() - (emulator::lane() >= distance ? distance : 0));
}

#define EMULATOR_ATOMIC(name, result)                                                                                  \
  template <typename T> T name(T *address, typename emulator::Same<T>::Type value) {                                   \
    return emulator::update(address, [=](T old) { return result; });                                                   \
  }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicAnd, (old & value))
EMULATOR_ATOMIC(atomicOr, (old | value))
EMULATOR_ATOMIC(atomicMax, max(old, value))
EMULATOR_ATOMIC(atomicExch, value)

template <typename T>
T atomicCAS(T *address, typename emulator::Same<T>::Type expected, typename emulator::Same<T>::Type value) {
  return emulator::update(address, [=](T old) { return old == expected ? value : old; });
}

template <typename T> T __ldg(const T *address) {
  if (sizeof(T) > 8)
    emulator_check_alignment(address, sizeof(T));
  return *address;
}

/* It may give an old value, so other threads may be storing. */
template <typename T> T __ldca(const T *address) {
  return *static_cast<const volatile T *>(address);
}

/* It passes the multiprocessor's cache, so it sees other threads' stores. */
template <typename T> T __ldcg(const T *address) {
  return *static_cast<const volatile T *>(address);
}
