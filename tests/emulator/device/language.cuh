/* CUDA's additions to C++, for the host's compiler. This comes before each kernel's source.
 *
 * Only what the project's kernels use is here, so anything else fails to compile until it is added. Like NVRTC, it
 * includes no system header. */
#pragma once

#include "kernel-abi.h"

#define __CUDACC_RTC__ 1
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_trap())
#define memcpy __builtin_memcpy

#define threadIdx (emulator::registers().thread)
#define blockIdx (emulator::registers().block)
#define blockDim (emulator::registers().block_size)
#define gridDim (emulator::registers().grid_size)

/* The compiler lays thread-local variables out as one segment, and asks this function where it is. So each block gets
 * a segment of its own, which is its shared memory. */
#define __shared__ thread_local
/* What `extern __shared__` must be called. */
alignas(16) thread_local unsigned long long shared_words[EMULATOR_MOST_SHARED_BYTES / 8];

/* Its own loads and stores are not checked, and no other thread runs between them. */
#define EMULATOR_UNCHECKED __attribute__((no_sanitize("thread")))

extern "C" EMULATOR_UNCHECKED void *__tls_get_addr(const unsigned long *module_and_offset) {
  return emulator_registers.shared + module_and_offset[1];
}

namespace emulator {

inline const EmulatorRegisters &registers() {
  return emulator_registers;
}

constexpr bool begins_with(const char *text, const char *start) {
  return !*start || (*text == *start && begins_with(text + 1, start + 1));
}

constexpr bool waits(const char *ptx) {
  return begins_with(ptx, "\"griddepcontrol.wait;");
}

constexpr bool is_hint(const char *ptx) {
  return begins_with(ptx, "\"griddepcontrol.launch_dependents;") || begins_with(ptx, "\"prefetch.");
}

template <bool is_wait, bool is_known_hint> void run_ptx() {
  static_assert(is_wait || is_known_hint, "the emulator does not know this PTX instruction");
  if (is_wait)
    emulator_wait_for_last_launch();
}

} // namespace emulator

/* `volatile` is replaced only before a bracket, as in `asm volatile(...)`. */
#define asm
#define volatile(...) emulator::run_ptx<emulator::waits(#__VA_ARGS__), emulator::is_hint(#__VA_ARGS__)>()

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

#include "device/arithmetic.cuh"
#include "device/cooperation.cuh"
