// Aligned storage for tables and scratch.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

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

// Writes memory without first reading it into the cache, which other programs may be competing for.
inline void copy_past_cache(const float* from, Index count, float* to) {
  Index i = 0;
#ifdef __x86_64__
  for (; i < count && reinterpret_cast<uintptr_t>(to + i) % sizeof(__m128) != 0; ++i) to[i] = from[i];
  for (; i + 4 <= count; i += 4) _mm_stream_ps(to + i, _mm_loadu_ps(from + i));
  _mm_sfence();
#endif
  std::copy(from + i, from + count, to + i);
}

// This thread's working memory, valid until it asks again.
inline float* thread_scratch(Index floats) {
  thread_local Floats scratch;
  if (length(scratch) < floats) scratch = Floats(floats);
  return scratch.data();
}

}  // namespace usseg
