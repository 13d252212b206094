// Samples of any type and layout into vectors, one channel to a lane.
#pragma once

#include "kernels/vec.hpp"

namespace usseg {
namespace {

template <typename T>
inline Vec read_adjacent(const char* from) {
  Lanes<T> x;
  __builtin_memcpy(&x, from, sizeof x);
  if constexpr (static_cast<T>(0.5) == 0) {
    constexpr float kFullScale = 1.0f / (1u << (8 * sizeof(T) - 1));
    return __builtin_convertvector(__builtin_convertvector(x, Mask), Vec) * kFullScale;
  } else {
    return __builtin_convertvector(x, Vec);
  }
}

template <typename T>
[[gnu::noinline]] void read_as(const Signal signal, Index channel, Index start, Index count, Vec* out) {
  constexpr Index kSize = sizeof(T), kAhead = 64;
  const Index step = signal.sample_stride, across = signal.channel_stride;
  const Index width = smaller(kLanes, signal.channels - channel);
  const char* from = signal.data + start * step + channel * across;
  Index done = 0;

  if (across == kSize && (width == kLanes || step == signal.channels * kSize)) {
    // A short group's spare lanes read on into the following samples, while there are any.
    const Index end = smaller(count, signal.samples - start - (width == kLanes ? 0 : kLanes));
#pragma GCC unroll 4
    for (; done < end; ++done) out[done] = read_adjacent<T>(from + done * step);
  } else if (step == kSize) {
    for (; done + kLanes <= count; done += kLanes) {
      Vec rows[kLanes];
#pragma GCC unroll 16
      for (Index lane = 0; lane < kLanes; ++lane) {
        const char* row = from + smaller(lane, width - 1) * across + done * kSize;
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(row) + kAhead * kSize));
        rows[lane] = read_adjacent<T>(row);
      }
      transpose(rows);
#pragma GCC unroll 16
      for (Index i = 0; i < kLanes; ++i) out[done + i] = rows[i];
    }
  }
  for (; done < count; ++done) {
    T gathered[kLanes] = {};
    for (Index lane = 0; lane < width; ++lane)
      __builtin_memcpy(gathered + lane, from + done * step + lane * across, kSize);
    out[done] = read_adjacent<T>(reinterpret_cast<const char*>(gathered));
  }
}

// Asks memory for the samples that will be read soon. Asking in a burst stalls, so kernels call
// next() from inside their arithmetic.
class ReadAhead {
 public:
  ReadAhead(const Signal& signal, Index channel, Index start) : step_(signal.sample_stride) {
    constexpr Index kSamplesAhead = 160;
    at_ = reinterpret_cast<uintptr_t>(signal.data) + (start + kSamplesAhead) * step_ +
          channel * signal.channel_stride;
  }
  void next() {
    fetch(at_);
    if (step_ > kLine) fetch(at_ + kLine);
    at_ += step_;
  }

 private:
  static constexpr Index kLine = 64;
  // Into the second-level cache, which can wait for more lines at once than the first.
  static void fetch(uintptr_t at) { __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2); }

  uintptr_t at_;
  Index step_;
};

// Reads `count` samples of the channels from `channel` on. Samples outside the signal are zeros;
// lanes past the last channel hold anything.
inline void read(const Signal& signal, Index channel, Index start, Index count, Vec* out) {
  for (; count > 0 && start < 0; --count, ++start) *out++ = Vec{};
  while (count > 0 && start + count > signal.samples) out[--count] = Vec{};
  if (count == 0) return;
  switch (signal.type) {
    case SampleType::kFloat32:
      return read_as<float>(signal, channel, start, count, out);
    case SampleType::kFloat64:
      return read_as<double>(signal, channel, start, count, out);
    case SampleType::kInt16:
      return read_as<int16_t>(signal, channel, start, count, out);
    case SampleType::kInt32:
      return read_as<int32_t>(signal, channel, start, count, out);
  }
}

}  // namespace
}  // namespace usseg
