/* Describes the function EMULATOR_KERNEL to the emulator, whatever its parameters. This comes after its source. */

namespace emulator {

/* Braces evaluate in order, which a call's brackets do not. */
template <auto kernel> struct Call {
  template <typename... Parameters> Call(const Parameters &...parameters) { kernel(parameters...); }
};

template <auto kernel, typename... Parameters> constexpr EmulatorEntry describe(void (*)(Parameters...)) {
  return {[](void *const *values) { Call<kernel>{*static_cast<const Parameters *>(*values++)...}; },
          []() -> void * { return shared_words; },
          sizeof...(Parameters),
          {sizeof(Parameters)...}};
}

} // namespace emulator

extern "C" __attribute__((visibility("default"))) const EmulatorEntry emulator_entry =
    emulator::describe<EMULATOR_KERNEL>(EMULATOR_KERNEL);
