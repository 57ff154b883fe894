#include "tests/emulator/fibres.h"

extern "C" {
#include "tests/emulator/basics.h"
}

#include <boost/context/fiber.hpp>
#include <sys/mman.h>

guintptr fibre_stacks;

namespace {

using boost::context::fiber;

/* Never destroyed, which would unwind their stacks. */
fiber *suspended;
guint running = FIBRE_OF_HOST;
guint previous;

struct Stack {
  guint number;

  /* Tops that were all a power of two apart would compete for the same lines of the cache. */
  boost::context::stack_context allocate() const {
    boost::context::stack_context stack;
    stack.size = FIBRE_STACK_BYTES - static_cast<gsize>(number % 13) * 256;
    stack.sp = reinterpret_cast<void *>(fibre_stacks + static_cast<gsize>(number) * FIBRE_STACK_BYTES + stack.size);
    return stack;
  }

  void deallocate(boost::context::stack_context & /* stack */) const {}
};

void *reserve(gsize size) {
  void *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    fault("Cannot reserve the threads' stacks.");
  madvise(start, size, MADV_NOHUGEPAGE);
  return start;
}

} // namespace

void fibre_switch(guint number, void (*body)(void)) {
  if (number == running)
    return;
  if (G_UNLIKELY(!suspended)) {
    fibre_stacks = reinterpret_cast<guintptr>(reserve(FIBRE_STACKS_BYTES));
    suspended = new fiber[MOST_FIBRES + 1];
  }
  if (G_UNLIKELY(!suspended[number]))
    suspended[number] = fiber(std::allocator_arg, Stack{number}, [body](fiber &&from) {
      suspended[previous] = std::move(from);
      body();
      return fiber();
    });
  previous = running;
  running = number;
  fiber from = std::move(suspended[number]).resume();
  suspended[previous] = std::move(from);
}
