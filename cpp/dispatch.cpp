#include "dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace usseg {

// clang-format off
namespace baseline { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace avx512 { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
// clang-format on

namespace {

std::vector<const Kernels*> supported() {
#ifdef __x86_64__
  std::vector<const Kernels*> sets;
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
    sets.push_back(&avx512::kKernels);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&avx2::kKernels);
  sets.push_back(&baseline::kKernels);
  return sets;
#else
  return {&neon::kKernels};
#endif
}

std::atomic<const Kernels*> active{supported().front()};

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* set : supported()) names.push_back(set->name);
  return names;
}

void use_instruction_set(const std::string& name) {
  for (const Kernels* set : supported()) {
    if (name == set->name) return active.store(set);
  }
  throw std::invalid_argument("this CPU does not run the instruction set " + name);
}

const Kernels& kernels() { return *active.load(); }

const Kernels& kernels_for([[maybe_unused]] Index channels) {
#ifdef __x86_64__
  if (channels <= kMaxLanes / 2 && active.load() == &avx512::kKernels) return avx2::kKernels;
#endif
  return kernels();
}

}  // namespace usseg
