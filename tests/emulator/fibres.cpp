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

} // namespace

void fibre_switch(guint number, void (*body)(void)) {
  if (number == running)
    return;
  if (G_UNLIKELY(!suspended)) {
    void *stacks = reserve(nullptr, FIBRE_STACKS_BYTES, PROT_READ | PROT_WRITE);
    madvise(stacks, FIBRE_STACKS_BYTES, MADV_NOHUGEPAGE);
    fibre_stacks = reinterpret_cast<guintptr>(stacks);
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
