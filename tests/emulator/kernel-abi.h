/* What passes between the emulator and a kernel that the host's compiler has built. Compiled as C and as C++. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  unsigned x, y, z;
} EmulatorDimensions;

/* Those of the thread that is running. */
typedef struct {
  EmulatorDimensions thread, block, block_size, grid_size;
  char *shared;
  int has_written; /* since it last looked at what others may write, so it is not just spinning */
} EmulatorRegisters;

extern EmulatorRegisters emulator_registers;

enum { EMULATOR_MOST_PARAMETERS = 32, EMULATOR_MOST_SHARED_BYTES = 227 << 10 };

/* Each kernel's library has one of these, named `emulator_entry`. */
typedef struct {
  void (*run)(void *const *parameters);
  void *(*find_dynamic_shared)(void);
  unsigned n_parameters;
  unsigned sizes[EMULATOR_MOST_PARAMETERS];
} EmulatorEntry;

/* These wait for the lanes of `mask`, or for the block, but not for threads that have ended. */
unsigned long long emulator_shuffle(unsigned mask, unsigned long long value, unsigned source_lane);
unsigned emulator_ballot(unsigned mask, int predicate);
void emulator_sync_warp(unsigned mask);
void emulator_sync_block(void);
/* The lanes that have come to the caller's place together. */
unsigned emulator_active_mask(void);

/* The device dies, though this launch runs to its end. */
void emulator_trap(void);
void emulator_fence(void);
void emulator_wait_for_last_launch(void);
/* Comes before an atomic operation, and may let other threads run. */
void emulator_begin_atomic(const volatile void *address, unsigned size);
void emulator_check_alignment(const void *address, unsigned size);
int emulator_is_global(const volatile void *address);

#ifdef __cplusplus
}
#endif
