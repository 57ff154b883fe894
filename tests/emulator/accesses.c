/* Checks each load and store of a kernel. The compiler's ThreadSanitizer option puts a call before each, and these
 * functions take the place of that sanitiser's library. The linker renames the calls, since the process may have
 * the real one too. */
#include "tests/emulator/fibres.h"
#include "tests/emulator/memory.h"
#include "tests/emulator/pinned.h"
#include "tests/emulator/shared-memory.h"

static inline gboolean lies_in(guintptr address, const void *start, gsize size) {
  return address - (guintptr)start < size;
}

static inline gboolean is_private(guintptr address) {
  return lies_in(address, (void *)fibre_stacks, FIBRE_STACKS_BYTES);
}

G_ALWAYS_INLINE static inline void touch(guintptr address, gsize size, gboolean writes, Manner manner) {
  if (memory_is_on_device(address))
    memory_touch(address, size, writes, !thread->has_waited);
  else if (lies_in(address, block->shared, grid->kernel->segment_bytes))
    shared_touch(address - (guintptr)block->shared, size, writes, manner);
  else if (!writes && (lies_in(address, &emulator_registers, sizeof emulator_registers) ||
                       lies_in(address, grid->parameter_bytes, grid->n_parameter_bytes) ||
                       lies_in(address, grid->parameters, sizeof grid->parameters)))
    return;
  else if (!is_pinned(address, size))
    memory_check(address, size, writes, FALSE);
  else if (writes)
    check_pinned_write(address);
}

void emulator_check_alignment(const void *address, unsigned size) {
  if (G_UNLIKELY((guintptr)address & (size - 1)))
    fault("%s takes %u bytes at %p, which is not aligned for that.", grid->kernel->name, size, address);
}

G_ALWAYS_INLINE static inline void access_value(const void *address, gsize size, gboolean writes, Manner manner) {
  if (is_private((guintptr)address))
    return;
  /* The compiler also takes two words together. */
  if (G_UNLIKELY((guintptr)address % MIN(size, 8)))
    emulator_check_alignment(address, size);
  if (manner == MARKED)
    poll_memory((guintptr)address);
  touch((guintptr)address, size, writes, manner);
  if (writes)
    emulator_registers.has_written = TRUE;
}

void emulator_begin_atomic(const volatile void *address, unsigned size) {
  emulator_check_alignment((const void *)address, size);
  poll_memory((guintptr)address);
  touch((guintptr)address, size, TRUE, MARKED);
}

int emulator_is_global(const volatile void *address) {
  return memory_is_on_device((guintptr)address);
}

#define HOOK(name, size, writes, manner)                                                                               \
  EXPORTED void __wrap___tsan_##name##size(const void *address) {                                                      \
    access_value(address, size, writes, manner);                                                                       \
  }
#define HOOKS(size)                                                                                                    \
  HOOK(read, size, FALSE, PLAIN)                                                                                       \
  HOOK(write, size, TRUE, PLAIN)                                                                                       \
  HOOK(volatile_read, size, FALSE, MARKED)                                                                             \
  HOOK(volatile_write, size, TRUE, MARKED)
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

EXPORTED void __wrap___tsan_read_range(const void *address, gsize size) {
  if (!is_private((guintptr)address))
    touch((guintptr)address, size, FALSE, PLAIN);
}

EXPORTED void __wrap___tsan_write_range(const void *address, gsize size) {
  if (!is_private((guintptr)address))
    touch((guintptr)address, size, TRUE, PLAIN);
}

EXPORTED void __wrap___tsan_init(void) {}
