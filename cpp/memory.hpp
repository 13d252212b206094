// Aligned storage for tables and scratch.
#pragma once

#include <new>
#include <vector>

#include "kernels/api.hpp"

namespace usseg {

template <typename T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheAligned() = default;
  template <typename U>
  CacheAligned(const CacheAligned<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* memory, std::size_t) { ::operator delete(memory, kAlignment); }
  bool operator==(const CacheAligned&) const { return true; }
  bool operator!=(const CacheAligned&) const { return false; }
};

using Floats = std::vector<float, CacheAligned<float>>;
using Ints = std::vector<int32_t, CacheAligned<int32_t>>;

constexpr Index round_up(Index value, Index multiple) { return (value + multiple - 1) / multiple * multiple; }

template <typename Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}

// This thread's working memory, valid until it asks again.
inline float* thread_scratch(Index floats) {
  thread_local Floats scratch;
  if (length(scratch) < floats) scratch = Floats(floats);
  return scratch.data();
}

}  // namespace usseg
